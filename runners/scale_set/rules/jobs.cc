#include "runners/scale_set/rules/jobs.h"

#include <algorithm>

#include "common/text.h"

namespace autoscaler::runners::scale_set {
namespace {

using Type = github::JobMessage::Type;

constexpr std::size_t remembered_events = 200;  // Four full messages.
constexpr std::size_t max_assigned = 20'000;

// GitHub takes back a job that no runner has started by then.
constexpr std::chrono::seconds longest_assignment = 5min;

// A job that was taken back is assigned again, at another time.
std::size_t digest_of(const github::JobMessage& job) {
  return std::hash<std::string>()(
      fmt::format("{} {} {} {}", job.job.str(), static_cast<int>(job.type), job.runner.str(),
                  job.assigned_to_set.value_or(Timestamp()).time_since_epoch().count()));
}

}  // namespace

void JobBook::begin_session(std::optional<github::Statistics> statistics, Timestamp now) {
  assigned_.clear();
  if (statistics) {
    take(*statistics, now);
  }
}

void JobBook::take(const github::Statistics& statistics, Timestamp now) {
  if (waiting() == 0) {
    last_progress_ = now;
  }
  statistics_ = statistics;
  if (is_in_doubt()) {
    std::erase_if(assigned_,
                  [&](const auto& each) { return each.second.at + longest_assignment < now; });
  }
}

bool JobBook::take(const github::JobMessage& job, Timestamp now) {
  const std::size_t digest = digest_of(job);
  if (std::ranges::count(recent_, digest) > 0) {
    return false;
  }
  recent_.push_back(digest);
  if (recent_.size() > remembered_events) {
    recent_.pop_front();
  }
  if (job.type == Type::assigned && assigned_.size() < max_assigned) {
    const std::string name = fmt::format("{}/{} run {}: {}", job.owner, job.repository,
                                         job.run.value(), job.display_name);
    const Timestamp since = std::min(job.queued.value_or(now), now);
    assigned_.try_emplace(job.job, Assignment{{printable(name, 200), since}, now});
  } else if (job.type == Type::started || job.type == Type::completed) {
    assigned_.erase(job.job);
  }
  if (job.type == Type::started) {
    last_progress_ = now;
  }
  return true;
}

int JobBook::waiting() const {
  return statistics_ ? std::max(0, statistics_->assigned_jobs - statistics_->running_jobs) : 0;
}

std::chrono::seconds JobBook::longest_wait(Timestamp now) const {
  if (waiting() == 0) {
    return 0s;
  }
  // Of a job that was assigned before this session, only a lower bound is known.
  Timestamp oldest = std::ssize(assigned_) < waiting() ? last_progress_ : now;
  for (const auto& [id, each] : assigned_) {
    oldest = std::min(oldest, each.job.since);
  }
  return now - oldest;
}

std::vector<scaling::WaitingJob> JobBook::waiting_jobs(Timestamp now) const {
  std::vector<scaling::WaitingJob> jobs;
  if (std::ssize(assigned_) < waiting()) {
    jobs.push_back({"a job from before this session", now - longest_wait(now)});
  }
  for (const auto& [id, each] : assigned_) {
    jobs.push_back(each.job);
  }
  return waiting() > 0 ? jobs : std::vector<scaling::WaitingJob>();
}

}  // namespace autoscaler::runners::scale_set
