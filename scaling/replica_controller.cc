#include "scaling/replica_controller.h"

#include "common/log.h"
#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

constexpr std::size_t max_concurrent_writes = 32;

}  // namespace

ReplicaController::ReplicaController(Loop& loop, Cluster& cluster, Pools& pools,
                                     const LedgerWriter* ledger, Duration default_scale_down_delay,
                                     Stats& stats)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      default_scale_down_delay_(default_scale_down_delay),
      stats_(stats),
      statuses_(loop, cluster, ledger, stats),
      queue_(loop, "write replicas", max_concurrent_writes,
             [this](k8s::ObjectKey key) { return step(std::move(key)); }) {
  pools.observe([this](const k8s::ObjectKey& key) { queue_.add(key); });
}

Task<WorkQueue::Outcome> ReplicaController::step(k8s::ObjectKey key) {
  const PoolState* state = pools_.find(key);
  if (state == nullptr || !state->drives_target) {
    memory_.erase(key);
    co_return WorkQueue::Done{};
  }
  const auto hra = state->hra;
  const auto target = cluster_.targets(hra->target.kind).find(hra->target.key);

  Memory& memory = memory_[key];
  if (std::exchange(memory.target_generation, target->generation) != target->generation) {
    memory.target_changed_by_others = loop_.now();
  }
  const bool has_unread_fields = hra->has_metrics || hra->has_schedules;
  if (!std::exchange(memory.warned_of_unread_fields, has_unread_fields) && has_unread_fields) {
    log::warn("pool needs attention",
              {{"pool", key.str()},
               {"reason",
                "this version scales by reservations alone, and ignores its metrics and "
                "scheduledOverrides"}});
  }

  const auto plan = plan_replicas(*hra, statuses_.current(*hra), *target, default_scale_down_delay_,
                                  to_timestamp(loop_.wall_now()));
  if (target->replicas != plan.replicas || plan.effective_time) {
    // Another replica may have set the target from a newer HRA than our watch has brought.
    if (!cluster_.hras().confirmed_since(key, memory.target_changed_by_others)) {
      const auto read = co_await cluster_.hras().refresh(key);
      co_return read ? WorkQueue::Outcome(WorkQueue::Later{}) : read.error();
    }
    if (const auto written = co_await write_target(hra, target, plan); !written) {
      co_return written.error();
    }
    ++memory.target_generation;
  }
  statuses_.set(*hra, plan.status);
  if (plan.changes_at) {
    co_return WorkQueue::Later{*plan.changes_at - loop_.wall_now()};
  }
  co_return WorkQueue::Done{};
}

Task<k8s::ApiResult<>> ReplicaController::write_target(std::shared_ptr<const k8s::Hra> hra,
                                                       std::shared_ptr<const k8s::Target> target,
                                                       ReplicaPlan plan) {
  auto written = co_await cluster_.targets(hra->target.kind)
                     .patch(target->key, k8s::replicas_patch(target->version, plan.replicas,
                                                             plan.effective_time));
  if (stats_.count(written, &Stats::replica_writes)) {
    const bool scaled = target->replicas != plan.replicas;
    log::write(scaled ? log::Level::info : log::Level::debug,
               scaled ? "scaled" : "advanced effectiveTime",
               {{"pool", hra->key.str()},
                {"target", hra->target.str()},
                {"from", target->replicas ? std::to_string(*target->replicas) : "unset"},
                {"to", std::to_string(plan.replicas)},
                {"reason", plan.reason}});
  }
  co_return written;
}

}  // namespace autoscaler::scaling
