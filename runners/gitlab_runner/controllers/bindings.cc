#include "runners/gitlab_runner/controllers/bindings.h"

#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/gitlab_runner/render/workload.h"
#include "runners/lifecycle/content.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using Written = k8s::Writer::Written;
using Grant = std::pair<k8s::Namespace, std::string_view>;  // With the role.

std::set<Grant> wanted_grants(const Draft& draft) {
  std::set<Grant> grants;
  for (const Entry& entry : draft.pool->entries) {
    if (!draft.inputs.entries.at(entry.name).is_refused) {
      grants.emplace(entry.job_namespace, executor_role);
      if (entry.makes_budgets) {
        grants.emplace(entry.job_namespace, budget_role);
      }
    }
  }
  return grants;
}

Written ensure(Parts parts, k8s::Resource resource, k8s::ObjectKey key, json::Text manifest) {
  const auto found = co_await k8s::read_referenced(&parts.manager.kubernetes(), resource, key);
  if (found || !found.error().not_found()) {
    co_return found ? k8s::ApiResult<>(Ok{}) : found.error();
  }
  auto created = co_await parts.writer.create(resource, key.ns, std::move(manifest));
  if (!created && !created.error().already_exists) {
    k8s::ApiError error = created.error();
    error.message =
        fmt::format("{}, and cannot be created: {}", found.error().message, error.message);
    co_return error;
  }
  co_return Ok{};
}

Written bind(Parts parts, PoolPtr pool, Grant grant) {
  const std::string role(grant.second);
  if (auto made = co_await ensure(parts, k8s::cluster_role_resource,
                                  {.name = k8s::ObjectName(role)}, role_manifest(role));
      !made) {
    co_return made;
  }
  auto* store = &parts.inventory.bindings;
  const std::string name = (role == budget_role ? "pdb-" : "") + pool->child().name.str();
  // Pools of one name, in several namespaces, may share one for their jobs.
  for (const std::string& each : {name, name + '-' + name_from(pool->key.ns.str(), 8)}) {
    const k8s::ObjectKey key{grant.first, k8s::ObjectName(each)};
    const auto there = store->find(key);
    const json::Text manifest = binding_manifest(*pool, key, role);
    if (!there) {
      co_return co_await parts.writer.create(store, key, manifest);
    }
    if (there->pool == pool->id() && there->role == role) {
      co_return co_await parts.writer.patch(store, key, manifest);
    }
  }
  co_return k8s::ApiError{
      .status = 422,
      .message = fmt::format("the RoleBinding {} in {} is another's", name, grant.first.str())};
}

bool is_still_needed(Parts parts, Turn& turn, const Binding& binding) {
  const Timestamp now = parts.loop.timestamp();
  const Timestamp since = turn.note->unwanted_bindings.try_emplace(binding.key, now).first->second;
  const k8s::Namespace& ns = binding.key.ns;
  if (parts.inventory.managers_of(turn.pool()).empty()) {
    return false;
  }
  if (const Timestamp reloaded = since + parts.settings.reload_time; now < reloaded) {
    turn.wake_by(parts.loop, reloaded);
    return true;
  }
  const std::vector<JobPod> jobs = parts.inventory.jobs_of(turn.pool());
  if (std::ranges::none_of(jobs, [&](const JobPod& job) { return job.key.ns == ns; })) {
    return false;
  }
  turn.note->awaited_jobs.insert(ns);
  turn.note->waits.push_back(fmt::format(
      "the RoleBinding {} is deleted once the jobs there have ended", binding.key.str()));
  return true;
}

}  // namespace

Written grant_rights(Parts parts, Turn* turn) {
  const PoolPtr pool = turn->draft.pool;
  auto result =
      co_await ensure(parts, k8s::account_resource, pool->child(), account_manifest(*pool));
  std::set<Grant> missing = wanted_grants(turn->draft);
  for (const Binding& binding : parts.inventory.bindings_of(*pool)) {
    missing.erase({binding.key.ns, binding.role});
  }
  // One namespace that is missing must not keep the manager from the others.
  for (const Grant& grant : missing) {
    auto bound = co_await bind(parts, pool, grant);
    for (const Entry& entry : pool->entries) {
      turn->draft.inputs.entries.at(entry.name).lacks_rights |=
          !bound && entry.job_namespace == grant.first &&
          (grant.second == executor_role || entry.makes_budgets);
    }
    result = result ? std::move(bound) : result;
  }
  co_return result;
}

Written prune_rights(Parts parts, Turn* turn) {
  const std::set<Grant> wanted = wanted_grants(turn->draft);
  for (const Binding& binding : parts.inventory.bindings_of(turn->pool())) {
    if (wanted.contains({binding.key.ns, binding.role})) {
      turn->note->unwanted_bindings.erase(binding.key);
    } else if (!is_still_needed(parts, *turn, binding)) {
      if (auto removed = co_await parts.writer.remove(&parts.inventory.bindings, binding, {});
          !removed) {
        co_return removed;
      }
    }
  }
  co_return Ok{};
}

Written withdraw_rights(Parts parts, PoolPtr pool) {
  for (const Binding& binding : parts.inventory.bindings_of(*pool)) {
    if (auto removed = co_await parts.writer.remove(&parts.inventory.bindings, binding, {});
        !removed) {
      co_return removed;
    }
  }
  co_return Ok{};
}

}  // namespace autoscaler::runners::gitlab_runner
