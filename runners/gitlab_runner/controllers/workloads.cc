#include "runners/gitlab_runner/controllers/workloads.h"

#include "k8s/patches.h"
#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/gitlab_runner/render/workload.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using Written = k8s::Writer::Written;

constexpr const k8s::Resource& deployments = k8s::deployment_resource;

// The operator gave its pods 30 s, after which their jobs fail.
std::vector<ManagerPod> hurried_managers(Parts parts, const Pool& pool) {
  std::vector<ManagerPod> pods = parts.inventory.managers_of(pool);
  std::erase_if(pods,
                [&](const ManagerPod& pod) { return pod.grace_period >= grace_period_of(pool); });
  return pods;
}

// Whoever deletes a pod first chooses its grace period. Its ReplicaSet makes another at once, so
// the Deployment must change next, before that one can start.
Written give_time(Parts parts, PoolPtr pool) {
  for (const ManagerPod& pod : hurried_managers(parts, *pool)) {
    if (pod.deleting) {
      continue;
    }
    if (auto removed = co_await parts.writer.remove(&parts.inventory.managers, pod,
                                                    {.grace_period = grace_period_of(*pool)});
        !removed) {
      co_return removed;
    }
  }
  co_return Ok{};
}

Written replace(Parts parts, Turn* turn, json::Value deployment) {
  const Pool& pool = turn->pool();
  const bool at_once = !hurried_managers(parts, pool).empty();
  const json::Text patch = template_patch(deployment, pool, turn->draft.inputs, at_once);
  if (at_once) {
    // A change that will be refused must not cost the pool its manager at every try.
    if (const auto tried = co_await parts.manager.kubernetes().merge_patch(
            deployments.object_path(pool.child()) + "?dryRun=All", patch.str());
        !tried) {
      co_return tried.error();
    }
    if (auto given = co_await give_time(parts, turn->draft.pool); !given) {
      co_return given;
    }
  }
  auto written = co_await parts.writer.patch(deployments, pool.child(), patch);
  if (written) {
    parts.events.record(
        pool, Reason::manager_replaced,
        fmt::format("its manager's pod has changed; the old one has {} to finish its jobs",
                    format_age(grace_period_of(pool))));
  }
  co_return written;
}

}  // namespace

Written run_manager(Parts parts, Turn* turn) {
  const Pool& pool = turn->pool();
  const Draft& draft = turn->draft;
  const auto found =
      co_await k8s::read_referenced(&parts.manager.kubernetes(), deployments, pool.child());
  if (!found && !found.error().not_found()) {
    co_return found.error();
  }
  if (!found) {
    const bool has_work = std::ranges::any_of(pool.entries, [&](const Entry& entry) {
      return draft.records.serves(entry.name) &&
             draft.inputs.entries.at(entry.name).may_take_jobs();
    });
    if (!has_work || !draft.inputs.has_environment) {
      co_return Ok{};
    }
    co_return co_await parts.writer.create(
        deployments, pool.key.ns,
        deployment_manifest(pool, draft.inputs, config_version_of(draft.stored.value().data)));
  }

  const json::Value deployment = found->root();
  if (!is_manager_of(deployment, pool)) {
    co_return k8s::ApiError{.status = 422,
                            .message = "one of that name is another program's; rename this object"};
  }
  k8s::Owned metadata;
  k8s::decode_metadata(deployment, metadata, {});
  if (!metadata.is_owned_by(pool)) {
    if (auto confirmed = co_await parts.may_adopt(pool); !confirmed) {
      co_return confirmed;
    }
    const json::Object owner{{"uid", metadata.uid.str()},
                             {"ownerReferences", k8s::owner_references(pool.kind->resource, pool)}};
    if (auto adopted = co_await parts.writer.patch(deployments, pool.child(),
                                                   json::Object{{"metadata", owner}});
        !adopted) {
      co_return adopted;
    }
  }
  if (draft.inputs.has_environment && !is_current(deployment, pool, draft.inputs)) {
    co_return co_await replace(parts, turn, deployment);
  }
  if (replaces_at_once(deployment) && hurried_managers(parts, pool).empty()) {
    co_return co_await parts.writer.patch(deployments, pool.child(), usual_strategy_patch());
  }
  co_return Ok{};
}

Written stop_manager(Parts parts, PoolPtr pool) {
  const auto found =
      co_await k8s::read_referenced(&parts.manager.kubernetes(), deployments, pool->child());
  if (!found && !found.error().not_found()) {
    co_return found.error();
  }
  auto given = co_await give_time(parts, pool);
  if (!given || !found || !is_manager_of(found->root(), *pool)) {
    co_return given;
  }
  co_return co_await parts.writer.remove(deployments,
                                         k8s::with_metadata<k8s::Object>(found->root()));
}

}  // namespace autoscaler::runners::gitlab_runner
