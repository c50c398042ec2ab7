#include "scaling/hra/autoscaler/replica_controller.h"

#include "common/log.h"
#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

constexpr std::size_t max_concurrent_writes = 32;

}  // namespace

ReplicaController::ReplicaController(Loop& loop, Parts parts)
    : loop_(loop),
      parts_(parts),
      queue_(loop, "write replicas", max_concurrent_writes,
             [this](k8s::ObjectKey key) { return step(std::move(key)); }) {
  const auto add = [this](const k8s::ObjectKey& key) { queue_.add(key); };
  parts.pools.observe(add);
  parts.metrics.observe(add);
  parts.budgets.observe(add);
  parts.authority.observe([this, add] {
    ++term_;
    for (const auto& [key, state] : parts_.pools.all()) {
      add(key);
    }
  });
}

Task<WorkQueue::Outcome> ReplicaController::step(k8s::ObjectKey key) {
  const PoolState* state = parts_.pools.find(key);
  if (state == nullptr || !parts_.authority.may_scale() || !parts_.pools.ready().is_set()) {
    memory_.erase(key);
    co_return WorkQueue::Done{};
  }
  const auto hra = state->hra;
  if (!state->drives_target) {
    memory_.erase(key);
    parts_.places.set(*hra, std::nullopt);
    co_return WorkQueue::Done{};
  }
  const BudgetSelection::Choice choice = parts_.budgets.budget_of(*hra);
  if (!choice.known) {
    co_return WorkQueue::Done{};
  }
  const auto target = parts_.cluster.target_of(*hra);
  Memory& memory = remember(*state, *target);

  Influences influences{state->zone, parts_.metrics.demand(*hra)};
  ReplicaPlan plan = plan_for(*state, *target, influences);
  if (choice.budget) {
    influences.ceiling = parts_.budgets.ceiling_for(
        claim_of(key, state->ledger, plan.demand, plan.replicas, to_timestamp(loop_.wall_now())));
    if (!influences.ceiling) {
      co_return WorkQueue::Done{};
    }
    plan = plan_for(*state, *target, influences);
  }

  memory.reason = plan.reason;
  if (target->replicas != plan.replicas || plan.effective_time) {
    // Another replica may have set the target from a newer HRA than our watch has brought.
    auto& hras = parts_.cluster.hras();
    if (!hras.confirmed_since(key, memory.target_changed_by_others)) {
      const auto read = co_await hras.refresh(key);
      co_return read ? WorkQueue::Outcome(WorkQueue::Later{}) : read.error();
    }
    if (const auto written = co_await write_target(hra, target, plan); !written) {
      co_return written.error();
    }
    ++memory.target_generation;
  }
  memory.replicas = plan.replicas;
  // After the replicas, so that a job gets its place only once there is a runner for it.
  parts_.places.set(*hra, choice.budget ? std::optional(plan.replicas) : std::nullopt);
  parts_.statuses.set(*hra, plan.status);
  if (plan.changes_at) {
    co_return WorkQueue::Later{*plan.changes_at - loop_.wall_now()};
  }
  co_return WorkQueue::Done{};
}

ReplicaController::Memory& ReplicaController::remember(const PoolState& state,
                                                       const k8s::Target& target) {
  const k8s::Hra& hra = *state.hra;
  Memory& memory = memory_[hra.key];
  if (memory.term == term_ && memory.target_generation == target.generation) {
    return memory;
  }
  memory = {term_, target.generation, loop_.now(),
            memory.term == term_ ? memory.replicas : std::nullopt, memory.reason};
  // The count may come from another's poll. Lowering it before our own would start a fight, or drop
  // a busy pool to its minimum at every start.
  if (!hra.metrics.empty()) {
    parts_.metrics.inherit(
        hra, implied_pull_demand(hra, target, state.zone, to_timestamp(loop_.wall_now())));
  }
  return memory;
}

ReplicaPlan ReplicaController::plan_for(const PoolState& state, const k8s::Target& target,
                                        const Influences& influences) const {
  return plan_replicas(*state.hra, parts_.statuses.current(*state.hra), target,
                       parts_.settings.default_scale_down_delay, to_timestamp(loop_.wall_now()),
                       influences);
}

Task<k8s::ApiResult<>> ReplicaController::write_target(std::shared_ptr<const k8s::Hra> hra,
                                                       std::shared_ptr<const k8s::Target> target,
                                                       ReplicaPlan plan) {
  parts_.budgets.expect(hra->key, *target, plan.replicas);
  auto written = co_await parts_.authority.patch(
      &parts_.cluster.targets(hra->target.kind), target->key,
      k8s::replicas_patch(target->version, plan.replicas, plan.effective_time));
  if (parts_.stats.count(written, &Stats::replica_writes)) {
    report(*hra, *target, plan);
  }
  co_return written;
}

void ReplicaController::report(const k8s::Hra& hra, const k8s::Target& before,
                               const ReplicaPlan& plan) {
  const bool scaled = before.replicas != plan.replicas;
  const std::string_view verb = parts_.settings.dry_run ? "would scale" : "scaled";
  const std::string from = before.replicas ? std::to_string(*before.replicas) : "unset";
  log::write(scaled ? log::Level::info : log::Level::debug,
             scaled ? verb : "advanced effectiveTime",
             {{"pool", hra.key.str()},
              {"target", hra.target.str()},
              {"from", from},
              {"to", std::to_string(plan.replicas)},
              {"reason", plan.reason}});
  if (!scaled) {
    return;
  }
  parts_.stats.journal.keep(
      {.outcome = std::string(verb),
       .pool = hra.key.str(),
       .reason = fmt::format("from {} to {}: {}", from, plan.replicas, plan.reason)});
  Scaling scaling{before.replicas, plan.replicas, plan.reason};
  if (const auto ours = memory_.at(hra.key).replicas;
      ours && before.replicas != ours && (!before.replicas || !before.replicas_manager.empty())) {
    scaling.reverted_by = before.replicas_manager;
  }
  if (observer_) {
    observer_(hra, scaling);
  }
}

std::string ReplicaController::reason(const k8s::ObjectKey& pool) const {
  const auto found = memory_.find(pool);
  return found != memory_.end() ? found->second.reason : "";
}

}  // namespace autoscaler::scaling
