#pragma once

// The objects that run a pool's manager.

#include "common/formats/json_text.h"
#include "runners/gitlab_runner/inputs.h"

namespace autoscaler::runners::gitlab_runner {

// GitLab lists one manager for each.
gitlab::SystemId system_id_of(const Pool& pool);

// How long its manager may take to finish its jobs.
std::chrono::seconds grace_period_of(const Pool& pool);

json::Text account_manifest(const Pool& pool);
json::Text role_manifest(std::string_view role);
json::Text binding_manifest(const Pool& pool, const k8s::ObjectKey& key, std::string_view role);
json::Text deployment_manifest(const Pool& pool, const Inputs& inputs,
                               const std::string& config_version);

// As opposed to another program's Deployment of that name.
bool is_manager_of(json::Value deployment, const Pool& pool);

// Whether its pods are as the pool wants them. The config is no part of that: gitlab-runner reloads
// it.
bool is_current(json::Value deployment, const Pool& pool, const Inputs& inputs);

// A patch that makes it so. With `at_once`, the old pod does not wait for the new one to be ready.
json::Text template_patch(json::Value deployment, const Pool& pool, const Inputs& inputs,
                          bool at_once);

// Whether it has acted on `at_once`, and the patch that ends that.
bool replaces_at_once(json::Value deployment);
json::Text usual_strategy_patch();

}  // namespace autoscaler::runners::gitlab_runner
