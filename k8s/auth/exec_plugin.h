#pragma once

#include <optional>
#include <stop_token>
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

// It blocks, for as long as a person might take to sign in, or until `stop`.
Result<ExecCredential> run_exec_plugin(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace autoscaler::k8s
