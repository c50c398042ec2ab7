#pragma once

// The names of GitLab's pools. All that lack our prefix are those of alekc's operator or of
// gitlab-runner, so that either controller can go on with the other's objects.

#include <array>

#include "k8s/object.h"
#include "scaling/rules/controller_name.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::runners::gitlab_runner {

using scaling::PoolId;

inline const scaling::ControllerName controller_name("gitlab");

// Runners and MultiRunners differ in little but these.
struct PoolKind {
  k8s::Resource resource;
  std::string_view child_prefix;
  const char* finalizer;
};

inline constexpr std::string_view api = "/apis/gitlab.k8s.alekc.dev/v1beta2";
inline constexpr PoolKind single_kind{
    {api, "runners", k8s::Kind("Runner")}, "gitlab-runner-", "gitlab.k8s.alekc.dev/finalizer"};
inline constexpr PoolKind multi_kind{{api, "multirunners", k8s::Kind("MultiRunner")},
                                     "gitlab-mrunner-",
                                     "gitlab.k8s.alekc.dev/mr-finalizer"};
inline constexpr std::array pool_kinds{&single_kind, &multi_kind};

// What a manager may do where its jobs run.
inline constexpr std::string_view executor_role = "gitlab-runner-operator-executor";
inline constexpr std::string_view budget_role = "gitlab-runner-operator-executor-pdb";

inline constexpr const char* config_folder = "/etc/gitlab-runner/";
inline constexpr const char* manager_container = "runner";

namespace label {
inline constexpr const char* manager = "deployment";
inline constexpr const char* kind = "runner-autoscaler.dev/kind";
inline constexpr const char* managed_by = "app.kubernetes.io/managed-by";
inline constexpr const char* operator_name = "gitlab-runner-operator";  // Its value.
inline constexpr const char* owner_namespace = "gitlab.k8s.alekc.dev/owner-namespace";
inline constexpr const char* owner_uid = "gitlab.k8s.alekc.dev/owner-uid";
// gitlab-runner puts these on a job's pod. Older versions have only the second.
inline constexpr const char* entry = "manager.runner.gitlab.com/name";
inline constexpr const char* old_job = "pod";
}  // namespace label

namespace annotation {
inline constexpr const char* extra_config = "runner-autoscaler.dev/extra-config";
inline constexpr const char* env_from = "runner-autoscaler.dev/env-from";
inline constexpr const char* restart = "runner-autoscaler.dev/restart";
inline constexpr const char* env_version = "runner-autoscaler.dev/env-version";
inline constexpr const char* template_hash = "runner-autoscaler.dev/template-hash";
inline constexpr const char* config_version = "config-version";
inline constexpr const char* system_id = "system-id";
inline constexpr const char* job_id = "job.runner.gitlab.com/id";
}  // namespace annotation

// Of a pool's Secret.
namespace data_key {
inline constexpr const char* config = "config.toml";
inline constexpr const char* authorities = "ca.crt";
inline constexpr const char* records = "runner-autoscaler.json";
inline constexpr std::string_view token_prefix = "authentication-token-";
}  // namespace data_key

}  // namespace autoscaler::runners::gitlab_runner
