#include "common/async/blocking.h"
#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/gitlab_runner/codec.h"
#include "runners/gitlab_runner/commands/commands.h"
#include "runners/gitlab_runner/reports.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// What the operator would get wrong, or lose.
std::vector<std::string> advice_for(const Draft& draft) {
  const Pool& pool = *draft.pool;
  std::vector<std::string> advice;
  for (const Entry& entry : pool.entries) {
    if (key_for(entry.name) != entry.name.str()) {
      advice.push_back(pool.about(
          entry.name, "rename it first, since the operator cannot store a token under that name"));
    }
  }
  for (const Retired& retired : draft.records.retired) {
    advice.push_back(fmt::format("delete the runner {} at {} by hand", retired.runner.id.value(),
                                 retired.runner.url));
  }
  if (!pool.extra_config.empty() || !pool.env_from.empty()) {
    advice.emplace_back("the operator ignores its extra-config and env-from");
  }
  return advice;
}

// The operator goes by the status, which a service that was killed may not have brought up to date.
Task<k8s::ApiResult<>> write_ids(Inventory* inventory, const Draft* draft, Timestamp now) {
  const Pool& pool = *draft->pool;
  Status status = pool.status;
  status.runners = status_for(*draft, {}, now).runners;
  if (status == pool.status) {
    co_return Ok{};
  }
  co_return co_await inventory->store(pool.id().kind)
      .patch(pool.key, status_patch(pool, status).str(), k8s::Part::status);
}

// The operator cannot update one with our selector, and makes its own. Ours leaves its pod time to
// finish its jobs.
Task<k8s::ApiResult<>> remove_our_deployment(k8s::Client* client, PoolPtr pool) {
  const auto found = co_await k8s::read_referenced(client, k8s::deployment_resource, pool->child());
  if (!found && !found.error().not_found()) {
    co_return found.error();
  }
  if (!found || client->read_only() ||
      !found->root()["spec"]["selector"]["matchLabels"][label::kind].present()) {
    co_return Ok{};
  }
  const auto removed =
      co_await client->remove(k8s::deployment_resource.object_path(pool->child()),
                              R"({"propagationPolicy":"Background"})", MonoTime::max());
  co_return removed ? k8s::ApiResult<>(Ok{}) : removed.error();
}

}  // namespace

void hand_back_pools(scaling::Manager& manager, const Settings& settings, Inventory& inventory,
                     scaling::Handback& handback) {
  Loop& loop = manager.loop();
  for (const PoolPtr& pool : inventory.pools()) {
    auto& result = handback.runners.emplace_back(scaling::Handback::Object{pool->id().str()});
    const auto draft =
        block_on(loop, read_draft(&manager.kubernetes(), &settings, pool, loop.timestamp()));
    auto done =
        draft ? block_on(loop, write_ids(&inventory, &*draft, loop.timestamp())) : draft.error();
    done = done ? block_on(loop, remove_our_deployment(&manager.kubernetes(), pool)) : done;
    if (done) {
      result.advice = join(advice_for(*draft), "; ");
    } else {
      result.error = done.error().message;
    }
  }
}

}  // namespace autoscaler::runners::gitlab_runner
