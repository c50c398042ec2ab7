#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/text.h"
#include "scaling/rules/arc.h"
#include "scaling/rules/schedule.h"
#include "scaling/rules/target.h"

// A HorizontalRunnerAutoscaler, with only the fields that we use.
namespace autoscaler::scaling::hra {

inline constexpr k8s::Resource hra_resource{arc::legacy_api, "horizontalrunnerautoscalers",
                                            k8s::Kind("HorizontalRunnerAutoscaler")};

// The leader sets it, to the time, while a pool falls back.
inline constexpr std::string_view stalled_annotation = "stalled";
inline constexpr std::string_view stalled_note =
    "it gets no pods, so its jobs go to pools that accept overflow, while one pod keeps trying";

struct Reservation {
  std::string name;
  int replicas = 0;
  std::optional<Timestamp> effective_time;
  std::optional<Timestamp> expiration_time;

  // Ours are named "owner/repo#id", and ARC's have no name.
  bool is_for_a_job() const { return name.empty() || name.find('#') != std::string::npos; }
  // One with no expiry never counted, under ARC either.
  bool live_at(Timestamp now) const { return expiration_time && *expiration_time > now; }
  bool operator==(const Reservation&) const = default;
};

// As written: the schema has its numbers as strings.
struct Metric {
  std::string type;
  std::vector<std::string> repository_names;
  std::string scale_up_threshold;
  std::string scale_down_threshold;
  std::string scale_up_factor;
  std::string scale_down_factor;
  int scale_up_adjustment = 0;
  int scale_down_adjustment = 0;

  bool operator==(const Metric&) const = default;
};

struct HraStatus {
  std::optional<int> desired_replicas;
  std::optional<Timestamp> last_scale_out;
  std::string schedule_summary;

  bool operator==(const HraStatus&) const = default;
};

// What an HRA's owner writes, apart from annotations.
struct HraSetup {
  struct JobTrigger {
    std::string duration;  // As written: the schema accepts any string.

    bool operator==(const JobTrigger&) const = default;
  };

  k8s::Labels labels;
  TargetRef target;
  std::string unserved_kind;  // If it names a kind that no controller here has. Its target then has
                              // no name.
  std::optional<int> min_replicas;
  std::optional<int> max_replicas;
  std::optional<std::chrono::seconds> scale_down_delay;
  std::optional<JobTrigger> job_trigger;
  std::vector<Metric> metrics;
  std::vector<ScheduledOverride> schedules;
  std::optional<k8s::ObjectKey> credentials;  // The Secret that githubAPICredentialsFrom names.

  bool operator==(const HraSetup&) const = default;
};

struct Hra : k8s::Object, HraSetup {
  // `name` is given without annotation_prefix.
  std::optional<std::string_view> annotation(std::string_view name) const {
    const auto found = annotations.find(name);
    return found != annotations.end() ? std::optional<std::string_view>(found->second)
                                      : std::nullopt;
  }

  ScheduleState schedule_at(const TimeZone& zone, Timestamp now) const {
    return scaling::schedule_at(schedules, min_replicas.value_or(0), zone, now);
  }

  bool is_cordoned() const {
    return equal_caseless(trim(annotation("cordon").value_or("")), "true");
  }

  bool is_stalled() const { return annotations.contains(stalled_annotation); }

  // With its schedules, and its cordon.
  int minimum_at(const TimeZone& zone, Timestamp now) const {
    return is_cordoned() ? 0 : schedule_at(zone, now).minimum.value_or(min_replicas.value_or(0));
  }

  std::map<std::string, std::string, std::less<>> annotations;  // Only ours.
  std::size_t annotation_bytes = 0;                             // Of all, names included.
  std::vector<Reservation> reservations;
  HraStatus status;
};

}  // namespace autoscaler::scaling::hra
