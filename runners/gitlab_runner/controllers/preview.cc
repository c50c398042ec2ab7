#include "runners/gitlab_runner/controllers/preview.h"

#include "common/log.h"
#include "k8s/referenced.h"
#include "k8s/resources.h"
#include "runners/gitlab_runner/render/workload.h"

namespace autoscaler::runners::gitlab_runner {

Task<std::vector<std::string>> changes_for(scaling::Manager* manager, Draft* draft) {
  const Pool& pool = *draft->pool;
  std::vector<std::string> changes;
  if (!pool.fault.empty() || !draft->damage.empty()) {
    draft->inputs.problems = {
        {Reason::config_render_failed, pool.fault.empty() ? draft->damage : pool.fault}};
    co_return changes;
  }
  draft->records =
      settle(std::move(draft->records), pool, draft->inputs, manager->loop().timestamp());
  for (const Entry& entry : pool.entries) {
    if (const auto call = change_for(pool, entry, draft->records, {});
        call && draft->inputs.entries.at(entry.name).is_sound()) {
      changes.push_back(fmt::format("{} a runner for {}",
                                    call == Call::create ? "create" : "update",
                                    printable(entry.name.str(), 100)));
    }
  }
  for (const Retired& retired : draft->records.retired) {
    changes.push_back(fmt::format("delete the runner {}", retired.runner.id.value()));
  }
  if (const auto data = data_for(*draft); data && needs_write(pool, draft->stored, *data)) {
    changes.emplace_back("write config.toml");
  }
  const auto deployment =
      co_await k8s::read_referenced(&manager->kubernetes(), k8s::deployment_resource, pool.child());
  if (!deployment && deployment.error().not_found()) {
    changes.emplace_back("start a manager");
  } else if (deployment && draft->inputs.has_environment &&
             !is_current(deployment->root(), pool, draft->inputs)) {
    changes.emplace_back("replace its manager, which finishes its jobs first");
  }
  co_return changes;
}

Preview::Preview(scaling::Manager& manager, const Settings& settings, Inventory& inventory,
                 Notes& notes)
    : manager_(manager), settings_(settings), inventory_(inventory), notes_(notes) {
  constexpr std::size_t max_concurrent_steps = 4;
  for (const PoolKind* each : pool_kinds) {
    const k8s::Kind kind = each->resource.kind;
    controllers_
        .try_emplace(kind, manager.loop(),
                     k8s::Controller::Options{"read a GitLab pool", max_concurrent_steps},
                     std::bind_front(&Preview::step, this, kind))
        .first->second.watches(inventory.changed, kind);
  }
}

Task<k8s::StepResult> Preview::step(k8s::Kind kind, k8s::ObjectKey key) {
  const PoolId id{kind, key};
  const PoolPtr pool = inventory_.find(id);
  if (!pool || pool->deleting) {
    notes_.erase(id);
    inventory_.forget(id);
    co_return k8s::Done{};
  }
  auto draft =
      co_await read_draft(&manager_.kubernetes(), &settings_, pool, manager_.loop().timestamp());
  if (!draft) {
    co_return draft.error();
  }
  const std::vector<std::string> changes = co_await changes_for(&manager_, &*draft);
  inventory_.note_tokens(id, draft->records);
  Note& note = notes_[id];
  note.problems = draft->inputs.problems;
  const std::vector plan{"it would " +
                         (changes.empty() ? "change nothing" : join(changes, ", and "))};
  if (std::exchange(note.waits, plan) != plan) {
    log::info("gitlab", {{"pool", id.str()}, {"reason", plan.front()}});
  }
  co_return k8s::Later{manager_.settings().sync_period};
}

}  // namespace autoscaler::runners::gitlab_runner
