#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/time_zone.h"

// A pool's scheduledOverrides. Recurring windows begin and end by the clock of `zone`.
namespace autoscaler::scaling {

struct ScheduledOverride {
  std::optional<Timestamp> start;
  std::optional<Timestamp> end;
  std::optional<int> min_replicas;
  std::string frequency;
  std::optional<Timestamp> until;
  std::chrono::seconds start_offset{};  // From UTC, as `start` was written.

  bool operator==(const ScheduledOverride&) const = default;
};

struct ScheduleState {
  std::optional<int> minimum;           // Absent while the pool's own applies.
  std::string summary;                  // For the status, in ARC's words; may be empty.
  std::optional<Timestamp> changes_at;  // When either of those could next change.
};

ScheduleState schedule_at(std::span<const ScheduledOverride> schedule, int own_minimum,
                          const TimeZone& zone, Timestamp now);

// The entries that schedule_at() skips, each with the cause.
std::vector<std::string> schedule_problems(std::span<const ScheduledOverride> schedule,
                                           const TimeZone& zone);

}  // namespace autoscaler::scaling
