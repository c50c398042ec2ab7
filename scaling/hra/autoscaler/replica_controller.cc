#include "scaling/hra/autoscaler/replica_controller.h"

#include "common/log.h"

namespace autoscaler::scaling::hra {
namespace {

constexpr std::size_t max_concurrent_writes = 32;
// As long as ARC gathers its deliveries.
constexpr Duration longest_put_off = 3s;

}  // namespace

ReplicaController::ReplicaController(Loop& loop, Parts parts)
    : loop_(loop),
      parts_(parts),
      controller_(loop, {"write replicas", max_concurrent_writes},
                  std::bind_front(&ReplicaController::step, this)) {
  parts.pools.changed.subscribe(std::bind_front(&ReplicaController::tell_budgets, this));
  parts.gate.changed.subscribe([this] {
    for (const k8s::ObjectKey& key : parts_.pools.keys()) {
      parts_.pools.settle(key, std::nullopt);
      tell_budgets(key);
    }
    parts_.budgets.begin_term();
  });
  parts.churn.eased.subscribe([this] {
    for (const auto& [key, memory] : memory_) {
      if (memory.fall_due) {
        controller_.add(key);
      }
    }
  });
  controller_.watches(parts.pools.changed)
      .watches(parts.metrics.changed)
      .watches(parts.budgets.changed, hra_resource.kind)
      .gated_by(parts.gate, [this](const k8s::ObjectKey& key) { memory_.erase(key); })
      .requeues_each_term([this] { return parts_.pools.keys(); });
}

void ReplicaController::tell_budgets(const k8s::ObjectKey& key) {
  const PoolState* state = parts_.pools.find(key);
  // A broken HRA's target counts as a pool of its own.
  if (state == nullptr || !state->drives_target) {
    parts_.budgets.put(id_of(key), std::nullopt);
    return;
  }
  const Hra& hra = *state->hra;
  const Target& target = *state->target;
  parts_.budgets.put(id_of(key), BudgetedPool{hra.labels,
                                              {{&parts_.cluster.targets().store(hra.target.kind),
                                                target.key, target.version, target.replicas}},
                                              !parts_.gate.rival_is_running()});
}

Task<k8s::StepResult> ReplicaController::step(k8s::ObjectKey key) {
  const PoolState* state = parts_.pools.find(key);
  if (state == nullptr) {
    memory_.erase(key);
    co_return k8s::Done{};
  }
  const auto hra = state->hra;
  if (!state->drives_target) {
    memory_.erase(key);
    parts_.places.set(*hra, std::nullopt);
    co_return k8s::Done{};
  }
  const BudgetSelection::Choice choice = parts_.budgets.budgets_of(id_of(key));
  if (!choice.known) {
    co_return k8s::Done{};
  }
  const auto target = parts_.cluster.target_of(*hra);
  Memory& memory = remember(*state, *target);

  Influences influences{state->zone, parts_.metrics.demand(*hra), state->spares};
  ReplicaPlan plan = plan_for(*state, *target, influences);
  if (!choice.budgets.empty()) {
    Claim claim = claim_of(key, state->ledger, plan.demand, plan.replicas, loop_.timestamp());
    if (hra->is_stalled()) {
      add_probe(claim);
    }
    influences.ceiling = parts_.budgets.ceiling_for(id_of(key), std::move(claim));
    if (!influences.ceiling) {
      co_return k8s::Done{};
    }
    plan = plan_for(*state, *target, influences);
  }

  memory.reason = plan.reason;
  // In a budget, another pool's job may be waiting for the place.
  const bool is_put_off =
      choice.budgets.empty() && may_gather(memory, *target) && can_wait(plan, *hra, *target);
  if (!is_put_off && (target->replicas != plan.replicas || plan.effective_time)) {
    // Another replica may have set the target from a newer HRA than our watch has brought.
    auto& hras = parts_.cluster.hras();
    if (!hras.confirmed_since(key, memory.target_changed_by_others)) {
      const auto read = co_await hras.refresh(key);
      co_return read ? k8s::StepResult(k8s::Later{}) : read.error();
    }
    if (const auto written = co_await write_target(hra, target, plan); !written) {
      co_return written.error();
    }
    ++memory.target_generation;
  }
  if (is_put_off) {
    memory.fall_due = memory.fall_due.value_or(loop_.now() + longest_put_off);
  } else {
    memory.fall_due.reset();
    memory.replicas = plan.replicas;
  }
  parts_.pools.settle(key, plan.replicas);
  // After the replicas, so that a job gets its place only once there is a runner for it.
  if (influences.ceiling) {
    influences.ceiling->replicas = plan.replicas;
  }
  parts_.places.set(*hra, influences.ceiling);
  parts_.statuses.set(*hra, plan.status);
  if (is_put_off) {
    const auto left = std::chrono::ceil<Duration>(*memory.fall_due - loop_.now());
    co_return k8s::Later{plan.changes_at ? std::min(left, *plan.changes_at - loop_.wall_now())
                                         : left};
  }
  co_return k8s::requeue_at(loop_, plan.changes_at);
}

// A count that is not our own is undone at once.
bool ReplicaController::may_gather(const Memory& memory, const Target& target) const {
  return parts_.churn.is_high() && memory.replicas == target.replicas &&
         loop_.now() < memory.fall_due.value_or(MonoTime::max());
}

ReplicaController::Memory& ReplicaController::remember(const PoolState& state,
                                                       const Target& target) {
  const Hra& hra = *state.hra;
  const int term = parts_.gate.term();
  Memory& memory = memory_[hra.key];
  if (memory.term == term && memory.target_generation == target.generation) {
    return memory;
  }
  memory = {term, target.generation, loop_.now(),
            memory.term == term ? memory.replicas : std::nullopt, memory.reason};
  // The count may come from another's poll. Lowering it before our own would start a fight, or drop
  // a busy pool to its minimum at every start.
  if (!hra.metrics.empty()) {
    parts_.metrics.inherit(hra, implied_pull_demand(hra, target, state.zone, loop_.timestamp()));
  }
  return memory;
}

ReplicaPlan ReplicaController::plan_for(const PoolState& state, const Target& target,
                                        const Influences& influences) const {
  return plan_replicas(*state.hra, parts_.statuses.current(*state.hra), target,
                       parts_.settings.default_scale_down_delay, loop_.timestamp(), influences);
}

Task<k8s::ApiResult<>> ReplicaController::write_target(std::shared_ptr<const Hra> hra,
                                                       std::shared_ptr<const Target> target,
                                                       ReplicaPlan plan) {
  parts_.budgets.expect(id_of(hra->key), plan.replicas);
  auto written = co_await parts_.cluster.targets().scale(parts_.gate, hra->target.kind, *target,
                                                         plan.replicas, plan.effective_time);
  if (parts_.writes.count(replica_writes, written)) {
    report(*hra, *target, plan);
  }
  co_return written;
}

void ReplicaController::report(const Hra& hra, const Target& before, const ReplicaPlan& plan) {
  const bool changed = before.replicas != plan.replicas;
  const std::string_view verb = parts_.settings.dry_run ? "would scale" : "scaled";
  const std::string from = before.replicas ? std::to_string(*before.replicas) : "unset";
  log::write(changed ? log::Level::info : log::Level::debug,
             changed ? verb : "advanced effectiveTime",
             {{"pool", hra.key.str()},
              {"target", hra.target.str()},
              {"from", from},
              {"to", std::to_string(plan.replicas)},
              {"reason", plan.reason}});
  if (!changed) {
    return;
  }
  parts_.journal.keep(
      {.outcome = std::string(verb),
       .pool = hra.key.str(),
       .reason = fmt::format("from {} to {}: {}", from, plan.replicas, plan.reason)});
  Scaling scaling{before.replicas, plan.replicas, plan.reason};
  if (const auto ours = memory_.at(hra.key).replicas;
      ours && before.replicas != ours && (!before.replicas || !before.replicas_manager.empty())) {
    scaling.reverted_by = before.replicas_manager;
  }
  scaled.emit(hra, scaling);
}

std::string ReplicaController::reason(const k8s::ObjectKey& pool) const {
  const auto found = memory_.find(pool);
  return found != memory_.end() ? found->second.reason : "";
}

}  // namespace autoscaler::scaling::hra
