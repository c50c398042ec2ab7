#include "runners/scale_set/rules/demand.h"

#include <algorithm>

namespace autoscaler::runners::scale_set {
namespace {

bool is_at_work(const Member& member) {
  return member.standing.is_busy && !member.has_stopped;
}

}  // namespace

Bounds bounds_of(const Set& set, const TimeZone& zone, Timestamp now) {
  const scaling::ScheduleState schedule =
      scaling::schedule_at(set.schedule, set.min_runners, set.zone.value_or(zone), now);
  const int maximum = std::min(set.max_runners.value_or(most_runners), most_runners);
  return {std::clamp(schedule.minimum.value_or(set.min_runners), 0, maximum), maximum,
          schedule.changes_at};
}

int runners_for(int jobs, const Bounds& bounds) {
  return std::min(bounds.minimum + jobs, bounds.maximum);
}

scaling::Claim claim_of(const k8s::ObjectKey& key, const SetSnapshot& set) {
  const auto busy = static_cast<int>(std::ranges::count_if(set.members, is_at_work));
  const int ended = std::clamp(set.statistics.running_jobs - busy, 0, set.just_stopped);
  const int jobs = std::max(set.statistics.assigned_jobs - ended, busy);
  const int wanted = runners_for(jobs, set.bounds);
  const int running = std::max(set.statistics.running_jobs - ended, busy);
  return {key, std::min({running, jobs, wanted}), std::min(jobs, wanted), wanted, wanted};
}

Supply supply_of(const std::vector<Member>& members) {
  Supply supply;
  for (const Member& each : members) {
    if (is_at_work(each) || (each.stage >= Member::Stage::started && !each.has_stopped &&
                             !each.is_leaving && !each.standing.is_spent)) {
      ++supply.started;
      supply.free += each.standing.is_busy ? 0 : 1;
    }
  }
  return supply;
}

SetPlan plan_set(SetSnapshot set, const std::optional<scaling::Ceiling>& ceiling) {
  const int wanted = std::min(claim_of({}, set).demand, ceiling ? ceiling->replicas : most_runners);
  PoolMembers pool{.members = std::move(set.members),
                   .limit = set.bounds.maximum,
                   .has_made_room = set.has_made_room};
  for (const Member& member : pool.members) {
    if (is_at_work(member)) {
      pool.demand.running.emplace(member.runner_name, github::JobId());
    }
  }
  pool.demand.signal.replicas = pool.demand.needed = wanted;
  return {size_pool(pool), wanted};
}

}  // namespace autoscaler::runners::scale_set
