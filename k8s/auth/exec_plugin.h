#pragma once

#include <optional>
#include <string>

#include "k8s/auth/config.h"

namespace autoscaler::k8s {

// A token, a client certificate with its key, or both.
struct ExecCredential {
  Secret token;
  std::string client_certificate;
  Secret client_key;
  std::optional<Timestamp> expires;
};

// It blocks, for at most 20 s.
Result<ExecCredential> run_exec_plugin(const ExecPlugin& plugin);

}  // namespace autoscaler::k8s
