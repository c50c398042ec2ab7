// How many runners a set wants, and which of those that it has may stay.
#pragma once

#include "runners/lifecycle/rules/sizing.h"
#include "runners/scale_set/views.h"

namespace autoscaler::runners::scale_set {

// GitHub allows no more in a runner group.
inline constexpr int most_runners = 10'000;

struct Bounds {
  int minimum = 0;  // With its schedules.
  int maximum = most_runners;
  std::optional<Timestamp> changes_at;
};

// `zone` is for a set that names none.
Bounds bounds_of(const Set& set, const TimeZone& zone, Timestamp now);

// The idle runners that it keeps, and one for each job.
int runners_for(int jobs, const Bounds& bounds);

struct SetSnapshot {
  Bounds bounds;
  github::Statistics statistics;
  std::vector<Member> members;

  // Runners that have just stopped with a job whose end we have not heard of. The statistics may
  // still count those jobs, which need no other runner.
  int just_stopped = 0;
  bool has_made_room = false;
};

struct SetPlan : PoolPlan {
  int wanted = 0;
};

SetPlan plan_set(SetSnapshot set, const std::optional<scaling::Ceiling>& ceiling = {});

// What it would use under no budget. Its waiting jobs have yet to be added.
scaling::Claim claim_of(const k8s::ObjectKey& key, const SetSnapshot& set);

// Its runners whose pods have started, and how many of those have no job.
struct Supply {
  int started = 0;
  int free = 0;
};
Supply supply_of(const std::vector<Member>& members);

}  // namespace autoscaler::runners::scale_set
