#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace autoscaler::runners::gitlab_runner {

// What can happen to a pool. docs/gitlab.md explains each.
enum class Reason : std::uint8_t {
  // These keep it from being ready, and are its condition's reasons too.
  auth_failed,
  ca_resolve_failed,
  namespace_not_allowed,
  rbac_failed,
  config_render_failed,
  config_secret_failed,
  deployment_failed,
  // These do not.
  call_failed,
  unknown_entry,
  manager_not_running,
  deletion_waits,
  may_be_orphaned,
  runner_created,
  runner_updated,
  token_rotated,
  runner_deleted,
  config_changed,
  manager_replaced,
};

inline constexpr auto reason_names = std::to_array<std::string_view>(
    {"AuthFailed", "CAResolveFailed", "ExecutorNamespaceNotAllowed", "RBACFailed",
     "ConfigRenderFailed", "ConfigSecretFailed", "DeploymentFailed", "CallFailed", "UnknownEntry",
     "ManagerNotRunning", "DeletionWaits", "RunnerMayBeOrphaned", "RunnerCreated", "RunnerUpdated",
     "TokenRotated", "RunnerDeleted", "ConfigChanged", "ManagerReplaced"});
static_assert(reason_names.size() == static_cast<std::size_t>(Reason::manager_replaced) + 1);

inline std::string_view name_of(Reason reason) {
  return reason_names.at(static_cast<std::size_t>(reason));
}

struct Problem {
  bool bars_readiness() const { return reason <= Reason::deployment_failed; }
  auto operator<=>(const Problem&) const = default;

  Reason reason = Reason::auth_failed;
  std::string message;
};

}  // namespace autoscaler::runners::gitlab_runner
