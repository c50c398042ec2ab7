#include "scaling/hra/event_recorder.h"

#include <algorithm>

#include "common/log.h"
#include "scaling/hra/ledger_format.h"
#include "scaling/hra/rules/waiting.h"

namespace autoscaler::scaling::hra {
namespace {

using Type = k8s::EventRecorder::Type;

// Once is a person's edit. The window holds this many of a GitOps tool's usual ten-minute syncs.
constexpr std::size_t reverts_that_persist = 3;
constexpr Duration revert_window = 1h;

// Another replica, whose clock is ahead, may remove a reservation this early.
constexpr std::chrono::seconds clock_allowance = 30s;

}  // namespace

EventRecorder::EventRecorder(Loop& loop, k8s::Client& client, const Cluster& cluster, Pools& pools,
                             k8s::Gate& leader_gate, std::function<bool()> sets_replicas)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      leader_gate_(leader_gate),
      sets_replicas_(std::move(sets_replicas)),
      events_(loop, client) {
  pools.changed.subscribe([this](const k8s::ObjectKey& pool) { on_pool_change(pool); });
}

void EventRecorder::on_scaled(const Hra& hra, const ReplicaController::Scaling& scaling) {
  // A target that names no count has one replica.
  const bool up = scaling.to >= scaling.from.value_or(1);
  events_.record(
      hra_resource, hra, Type::normal, up ? "ScaledUp" : "ScaledDown",
      fmt::format("{} {} from {} to {}: {}", hra.target.kind.str(), hra.target.key.name.str(),
                  scaling.from ? std::to_string(*scaling.from) : "unset", scaling.to,
                  scaling.reason));
  if (const auto& culprit = scaling.reverted_by) {
    on_revert(hra, fmt::format("{} keeps resetting spec.replicas of its target",
                               culprit->empty() ? "something" : '"' + *culprit + '"'));
  }
}

void EventRecorder::on_pool_change(const k8s::ObjectKey& pool) {
  const PoolState* state = pools_.find(pool);
  if (state == nullptr) {
    recorded_.erase(pool);
    return;
  }
  Recorded& recorded = recorded_[pool];
  const auto before = std::exchange(recorded.hra, state->hra);
  if (before && before->uid != recorded.hra->uid) {
    recorded = {.hra = state->hra};
  } else if (before && before != recorded.hra && leader_gate_.is_open() &&
             lost_jobs(*before, *recorded.hra)) {
    on_revert(*recorded.hra, "something keeps removing jobs from spec.capacityReservations");
  }
  if (before && before->is_stalled() != state->hra->is_stalled() && leader_gate_.is_open()) {
    state->hra->is_stalled()
        ? events_.record(hra_resource, *state->hra, Type::warning, "FallingBack", stalled_note)
        : events_.record(hra_resource, *state->hra, Type::normal, "FallbackEnded",
                         "it takes new jobs again");
  }
  follow_others_scaling(*state, recorded);
}

// ARC's manager writes no such Event itself.
void EventRecorder::follow_others_scaling(const PoolState& state, Recorded& recorded) {
  const auto target = state.drives_target ? cluster_.target_of(*state.hra) : nullptr;
  const auto before = std::exchange(recorded.replicas, target ? target->replicas : std::nullopt);
  if (!before || !recorded.replicas || before == recorded.replicas ||
      target->replicas_manager.empty() || !leader_gate_.is_open() || sets_replicas_()) {
    return;
  }
  const JobCounts jobs = count_jobs(state.ledger, loop_.timestamp());
  on_scaled(*state.hra,
            {before, *recorded.replicas,
             fmt::format("set by \"{}\", with {} jobs running, {} waiting and {} in the backlog",
                         target->replicas_manager, jobs.running, jobs.waiting, jobs.backlog)});
}

bool EventRecorder::lost_jobs(const Hra& before, const Hra& after) const {
  // We change the annotation along with the list; others leave it as it was, or remove it.
  const auto annotation = after.annotation(ledger_annotation);
  const bool rewritten = annotation && annotation != before.annotation(ledger_annotation);
  if (rewritten || before.reservations == after.reservations ||
      pools_.has_newer_ledger(after.key)) {
    return false;
  }
  const Timestamp soon = loop_.timestamp() + clock_allowance;
  return std::ranges::any_of(read_ledger(before).ledger.entries, [&](const Ledger::Entry& entry) {
    return entry.job && !entry.job->guessed && entry.reservation.live_at(soon) &&
           pools_.jobs().copies(entry.job->id).empty();
  });
}

void EventRecorder::on_revert(const Hra& hra, const std::string& what) {
  ++reverts_;
  const auto recorded = recorded_.find(hra.key);
  if (recorded == recorded_.end()) {
    return;  // The HRA was deleted during the write.
  }
  auto& reverts = recorded->second.reverts;
  std::erase_if(reverts, [this](MonoTime at) { return at + revert_window <= loop_.now(); });
  const bool news = reverts.size() + 1 == reverts_that_persist;
  if (reverts.size() == reverts_that_persist) {
    reverts.erase(reverts.begin());
  }
  reverts.push_back(loop_.now());
  if (reverts.size() == reverts_that_persist) {
    const std::string message =
        what + "; if Argo CD or Flux manages it, have it leave that field alone";
    events_.record(hra_resource, hra, Type::warning, "FieldsReverted", message);
    log::write(news ? log::Level::warn : log::Level::debug, "pool needs attention",
               {{"pool", hra.key.str()}, {"reason", message}});
  }
}

}  // namespace autoscaler::scaling::hra
