#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "common/time.h"

namespace autoscaler::scaling {

inline constexpr int most_spares = 1'000;

// What a pool has learnt of its jobs and its pods. docs/spares.md explains the rule.
//
// A spare's *worth* is how many jobs it saves from waiting, for each start time that it idles. A
// pool keeps every spare that is worth more than a threshold, which gives the least idling for any
// share. To find the threshold, each job notes the worth of the last spare that it would have
// needed. The threshold is then a quantile of those, whatever spares the pool really had.
class Experience {
 public:
  static constexpr std::size_t hours_in_week = 168;
  static constexpr std::size_t worth_bins = 64;

  // All that outlasts a restart. Its sums fade with time.
  struct State {
    Timestamp since;  // When it began to learn.
    Timestamp at;
    std::array<std::optional<double>, hours_in_week> week;  // The usual jobs in each hour, by UTC.
    double this_hour = 0;
    double recent_jobs = 0;
    double recent_usual = 0;    // What `week` foretold for the same time.
    double usual_in_quiet = 0;  // The same since the last job.
    double jobs = 0;
    double ahead_in_burst = 0;  // For each of those, the jobs that came just before it.
    std::array<double, worth_bins> worths{};  // Jobs, by the logarithm of what they noted.
    std::optional<Duration> start_time;
    double started = 0;
    double started_at_once = 0;
  };

  explicit Experience(Timestamp now) : state_{now, now} {}
  explicit Experience(const State& state) : state_(state) {}

  const State& state() const { return state_; }

  void pass_time(Timestamp now);
  void note_arrival(Timestamp now);
  void note_job_start(Duration wait);
  void note_runner_start(Duration taken);

  // These are as of the last time that it was told.
  int spares_for(double share) const;
  double jobs_per_hour() const { return 3600 * rate(); }
  Duration start_time() const { return state_.start_time.value_or(1min); }
  // GitHub takes a few seconds even with a runner at hand.
  Duration at_once() const { return std::clamp<Duration>(start_time() / 2, 2s, 10s); }
  std::optional<double> share_reached() const;

 private:
  // The jobs of one second, and how many had been expected in a start time before they came.
  struct Arrivals {
    Timestamp at;
    int jobs = 0;
    double expected = 0;
  };

  void end_hour();
  std::optional<double> usual_in_hour(std::int64_t hour) const;
  std::optional<double> usual_rate(Timestamp time) const;
  double rate() const;
  double burstiness() const;
  double threshold_for(double share) const;

  State state_;
  std::vector<Arrivals> awaiting_pods_;  // Those of the last start time.
};

}  // namespace autoscaler::scaling
