#include "runners/scale_set/rules/demand.h"

#include <algorithm>

namespace autoscaler::runners::scale_set {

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

SetPlan plan_set(SetSnapshot set) {
  PoolMembers pool{.members = std::move(set.members),
                   .limit = set.bounds.maximum,
                   .has_made_room = set.has_made_room};
  for (const Member& member : pool.members) {
    if (member.standing.is_busy && !member.has_stopped) {
      pool.demand.running.emplace(member.runner_name, github::JobId());
    }
  }
  const int busy = static_cast<int>(pool.demand.running.size());
  const int ended = std::clamp(set.statistics.running_jobs - busy, 0, set.just_stopped);
  const int wanted = runners_for(std::max(set.statistics.assigned_jobs - ended, busy), set.bounds);
  pool.demand.signal.replicas = pool.demand.needed = wanted;
  return {size_pool(pool), wanted};
}

}  // namespace autoscaler::runners::scale_set
