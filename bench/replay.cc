#include "bench/replay.h"

#include <cmath>
#include <deque>
#include <functional>

#include "scaling/spares/rules/experience.h"

namespace autoscaler::bench {
namespace {

using std::chrono::seconds;

// A pool that has one runner for each job, and its spares.
class Pool {
 public:
  explicit Pool(seconds start_time) : start_time_(start_time) {}

  void pass_time(seconds now) {
    for (; !starting_.empty() && starting_.front() <= now; starting_.pop_front()) {
      idle_until(starting_.front());
      waiting_ > 0 ? --waiting_ : ++idle_;
    }
    idle_until(now);
  }

  void take_job() {
    const bool counts = now_ >= learning_time;
    jobs_ += counts ? 1 : 0;
    at_once_ += counts && idle_ > 0 ? 1 : 0;
    idle_ > 0 ? --idle_ : ++waiting_;
  }

  // As in the service, those that have not started go first.
  void keep(int spares) {
    while (idle_ + std::ssize(starting_) < waiting_ + spares) {
      starting_.push_back(now_ + start_time_);
    }
    while (idle_ + std::ssize(starting_) > waiting_ + spares && !starting_.empty()) {
      starting_.pop_back();
    }
    idle_ = std::min<std::int64_t>(idle_, spares);
  }

  Score score() const { return {at_once_ / jobs_, idle_time_.count() / 60}; }

 private:
  void idle_until(seconds now) {
    idle_time_ += idle_ * (std::max(now, learning_time) - std::max(now_, learning_time));
    now_ = now;
  }

  seconds start_time_;
  seconds now_{};
  std::deque<seconds> starting_;  // When each will be ready.
  std::int64_t idle_ = 0;
  std::int64_t waiting_ = 0;
  double jobs_ = 0;
  double at_once_ = 0;
  std::chrono::duration<double> idle_time_{};
};

// As in the service, `spares_at` is asked after each build and each minute.
Score replay(const Trace& trace, seconds start_time,
             const std::function<int(const Build&)>& spares_at) {
  Pool pool(start_time);
  const auto step = [&](const Build& build) {
    pool.pass_time(build.at);
    for (int job = 0; job < build.jobs; ++job) {
      pool.take_job();
    }
    pool.keep(spares_at(build));
  };
  seconds tick{};
  for (const Build& build : trace) {
    for (; tick < build.at; tick += 1min) {
      step({tick, 0});
    }
    step(build);
  }
  return pool.score();
}

}  // namespace

Score replay_rule(const Trace& trace, double share, seconds start_time) {
  const Timestamp monday = std::chrono::sys_days(std::chrono::January / 5 / 2026);
  scaling::Experience experience(monday);
  experience.note_runner_start(start_time);
  return replay(trace, start_time, [&](const Build& build) {
    experience.pass_time(monday + build.at);
    for (int job = 0; job < build.jobs; ++job) {
      experience.note_arrival(monday + build.at);
    }
    return experience.spares_for(share);
  });
}

Score replay_fixed(const Trace& trace, int spares, seconds start_time) {
  return replay(trace, start_time, [spares](const Build&) { return spares; });
}

FixedSpares best_fixed(const Trace& trace, double share, seconds start_time) {
  const auto falls_short = [&](int spares) {
    return replay_fixed(trace, spares, start_time).share < share;
  };
  int enough = 1;
  while (falls_short(enough)) {
    enough *= 2;
  }
  for (int step = enough / 4; step > 0; step /= 2) {
    enough -= falls_short(enough - step) ? 0 : step;
  }
  const Score below = replay_fixed(trace, enough - 1, start_time);
  const Score above = replay_fixed(trace, enough, start_time);
  const double part = share > 0 ? (share - below.share) / (above.share - below.share) : 0;
  return {enough - 1 + part, std::lerp(below.idle_minutes, above.idle_minutes, part)};
}

}  // namespace autoscaler::bench
