#include "scaling/spares/rules/experience.h"

#include <cmath>
#include <numeric>

namespace autoscaler::scaling {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds recent_memory = 1h;
constexpr Seconds worth_half_life = 4 * 24h;
constexpr std::chrono::seconds longest_absence = 8 * 7 * 24h;
constexpr std::chrono::seconds burst_length = 3s;
constexpr double job_fading = 0.999;
constexpr double weight_of_new_week = 0.3;
constexpr double weight_of_new_start = 0.1;
// In bursts: how much it takes to outweigh the usual, and to conclude that nobody works today.
constexpr double trust_in_usual = 4;
constexpr double longest_quiet = 20;

constexpr double lowest_log_worth = -12;
constexpr double bins_per_log = 4;
// Until real jobs outweigh them, so many are imagined to have needed spares that serve a job after
// idling for this long.
constexpr double imagined_jobs = 10;
constexpr Seconds imagined_idling = 20min;

std::size_t bin_of(double worth) {
  const double bin = (std::log(worth) - lowest_log_worth) * bins_per_log;
  return static_cast<std::size_t>(std::clamp<double>(bin, 0, Experience::worth_bins - 1));
}

std::int64_t hour_of(Timestamp time) {
  return std::chrono::floor<std::chrono::hours>(time).time_since_epoch().count();
}

std::size_t index_of(std::int64_t hour) {
  constexpr std::int64_t week = Experience::hours_in_week;
  return static_cast<std::size_t>((hour % week + week) % week);
}

// The worth of the first spare, then of the second, and so on. The spare after k others serves a
// job that has exactly k ahead of it within a start time, and idles while there are at most k. That
// number is taken to be negative binomial, and the ratio of the two chances has a recurrence.
class Worths {
 public:
  Worths(double expected, double burstiness)
      : expected_(expected), burstiness_(burstiness), mean_(expected + (burstiness - 1) / 2) {}

  double present() const { return expected_ * ratio_; }

  void next() {
    const double odds = ratio_ * (k_ * (burstiness_ - 1) + mean_) / (burstiness_ * (k_ + 1));
    ratio_ = odds / (1 + odds);
    ++k_;
  }

 private:
  double expected_;
  double burstiness_;
  double mean_;
  double ratio_ = 1;
  double k_ = 0;
};

}  // namespace

void Experience::pass_time(Timestamp now) {
  State& s = state_;
  s.at = std::max(s.at, now - longest_absence);
  while (s.at < now) {
    const Timestamp hour_ends{std::chrono::hours(hour_of(s.at) + 1)};
    const std::chrono::seconds step = std::min(now, hour_ends) - s.at;
    const double kept = std::exp(-(step / recent_memory));
    const auto usual = usual_rate(s.at + step / 2);
    s.recent_jobs *= kept;
    s.recent_usual =
        usual ? s.recent_usual * kept + *usual * recent_memory.count() * (1 - kept) : s.recent_jobs;
    s.usual_in_quiet += usual.value_or(rate()) * Seconds(step).count();
    s.at += step;
    if (s.at == hour_ends) {
      end_hour();
    }
  }
}

void Experience::end_hour() {
  State& s = state_;
  const double jobs = std::exchange(s.this_hour, 0);
  if (s.at - 1h >= s.since) {
    auto& usual = s.week.at(index_of(hour_of(s.at) - 1));
    usual = std::lerp(usual.value_or(jobs), jobs, weight_of_new_week);
  }
  const double kept = std::exp2(-(1h / worth_half_life));
  for (double& count : s.worths) {
    count *= kept;
  }
}

void Experience::note_arrival(Timestamp now) {
  pass_time(now);
  State& s = state_;
  std::erase_if(awaiting_pods_,
                [&](const Arrivals& each) { return each.at + start_time() <= s.at; });
  if (awaiting_pods_.empty() || awaiting_pods_.back().at != s.at) {
    awaiting_pods_.push_back({s.at, 0, rate() * Seconds(start_time()).count()});
  }
  int ahead = 0;
  int ahead_in_burst = 0;
  for (const Arrivals& each : awaiting_pods_) {
    ahead += each.jobs;
    ahead_in_burst += each.at + burst_length > s.at ? each.jobs : 0;
  }
  // Only spares that were ordered before all of these can be ready. No threshold would have helped
  // a job that came when none was expected.
  if (const double expected = awaiting_pods_.front().expected; expected > 0) {
    Worths worths(expected, burstiness());
    for (int k = 0; k < std::min(ahead, most_spares); ++k) {
      worths.next();
    }
    ++s.worths.at(bin_of(worths.present()));
  }
  ++awaiting_pods_.back().jobs;
  s.jobs = s.jobs * job_fading + 1;
  s.ahead_in_burst = s.ahead_in_burst * job_fading + ahead_in_burst;
  ++s.recent_jobs;
  ++s.this_hour;
  s.usual_in_quiet = 0;
}

void Experience::note_job_start(Duration wait) {
  state_.started = state_.started * job_fading + 1;
  state_.started_at_once = state_.started_at_once * job_fading + (wait <= at_once() ? 1 : 0);
}

void Experience::note_runner_start(Duration taken) {
  taken = std::clamp<Duration>(taken, 1s, 15min);
  const Duration before = state_.start_time.value_or(taken);
  state_.start_time = before + std::chrono::round<Duration>((taken - before) * weight_of_new_start);
}

std::optional<double> Experience::share_reached() const {
  return state_.started > 0 ? std::optional(std::min(1.0, state_.started_at_once / state_.started))
                            : std::nullopt;
}

// One hour has few jobs, so the same hour of the other days counts for half.
std::optional<double> Experience::usual_in_hour(std::int64_t hour) const {
  double sum = 0;
  int days = 0;
  for (std::int64_t day = 0; day < 7; ++day) {
    const auto& jobs = state_.week.at(index_of(hour + 24 * day));
    sum += jobs.value_or(0);
    days += jobs ? 1 : 0;
  }
  if (days == 0) {
    return std::nullopt;
  }
  return std::midpoint(sum / days, state_.week.at(index_of(hour)).value_or(sum / days));
}

// In jobs a second. Nothing in the first day.
std::optional<double> Experience::usual_rate(Timestamp time) const {
  // So that jobs at an hour that never had any can still raise the rate.
  constexpr double share_of_mean = 0.05;
  const std::int64_t hour = hour_of(time - 30min);
  const auto before = usual_in_hour(hour);
  const auto after = usual_in_hour(hour + 1);
  double sum = 0;
  int hours = 0;
  for (const auto& jobs : state_.week) {
    sum += jobs.value_or(0);
    hours += jobs ? 1 : 0;
  }
  if (!before || !after || sum <= 0) {
    return std::nullopt;
  }
  const double part = Seconds(time - 30min - Timestamp(std::chrono::hours(hour))) / 1h;
  return (std::lerp(*before, *after, part) + share_of_mean * sum / hours) / 3600;
}

// The usual rate for when a spare that is ordered now would be ready, scaled by how today compares.
double Experience::rate() const {
  const State& s = state_;
  if (s.usual_in_quiet > longest_quiet * burstiness()) {
    return 0;
  }
  if (const auto usual = usual_rate(s.at + std::chrono::ceil<std::chrono::seconds>(start_time()))) {
    const double trust = trust_in_usual * burstiness();
    return *usual * (s.recent_jobs + trust) / (s.recent_usual + trust);
  }
  const double watched = 1 - std::exp(-((s.at - s.since + 10min) / recent_memory));
  return s.recent_jobs / (recent_memory.count() * watched);
}

// The variance of a count of jobs, over its mean. It is 1 if they come one by one.
double Experience::burstiness() const {
  return 1 + 2 * (state_.ahead_in_burst + 1) / (state_.jobs + 1);
}

double Experience::threshold_for(double share) const {
  auto jobs = state_.worths;
  const double real = std::reduce(jobs.begin(), jobs.end());
  const double imagined = std::max(0.0, imagined_jobs - real / 10);
  jobs.at(bin_of(start_time() / imagined_idling)) += imagined;
  double may_wait = (real + imagined) * (1 - share);
  std::size_t bin = 0;
  for (; bin + 1 < jobs.size() && jobs.at(bin) < may_wait; ++bin) {
    may_wait -= jobs.at(bin);
  }
  return std::exp(lowest_log_worth +
                  (static_cast<double>(bin) + may_wait / jobs.at(bin)) / bins_per_log);
}

int Experience::spares_for(double share) const {
  const double threshold = threshold_for(share);
  int spares = 0;
  for (Worths worths(rate() * Seconds(start_time()).count(), burstiness());
       spares < most_spares && worths.present() >= threshold; worths.next()) {
    ++spares;
  }
  return spares;
}

}  // namespace autoscaler::scaling
