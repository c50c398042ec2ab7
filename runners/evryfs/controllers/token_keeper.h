#pragma once

#include "runners/evryfs/controllers/parts.h"
#include "runners/lifecycle/tokens.h"

namespace autoscaler::runners::evryfs {

// Keeps a good registration token in each pool's Secret, even when no pod is due: a container that
// restarts reads it again.
class TokenKeeper {
 public:
  TokenKeeper(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  k8s::StepResult succeed(const Pool& pool, Timestamp renew_at, Timestamp expires);
  k8s::StepResult fail(const Pool& pool, std::string cause);

  Parts parts_;
  Tokens tokens_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::evryfs
