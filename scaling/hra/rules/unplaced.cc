#include "scaling/hra/rules/unplaced.h"

#include <algorithm>

#include "scaling/hra/rules/ledger.h"

namespace autoscaler::scaling::hra {
namespace {

// A job's events overtake each other by seconds, so few need remembering.
constexpr std::size_t max_struck = 2'000;

bool names_a_standard_runner(const github::Label& label) {
  return std::ranges::any_of(std::array<std::string_view, 3>{"ubuntu-", "windows-", "macos-"},
                             [&](std::string_view system) {
                               return equal_caseless(
                                   std::string_view(label.str()).substr(0, system.size()), system);
                             });
}

}  // namespace

bool UnplacedJobs::may_be_ours(const github::Job& job) {
  return job.labels.size() != 1 || !names_a_standard_runner(job.labels.front());
}

std::optional<UnplacedJobs::Kind> UnplacedJobs::kind_of(const github::Job& job,
                                                        const PoolIndex& pools) {
  static const github::Label self_hosted("self-hosted");
  if (std::ranges::count(job.labels, self_hosted) > 0 || pools.has_match(job)) {
    return Kind::self_hosted;
  }
  return may_be_ours(job) ? std::optional(Kind::unclear) : std::nullopt;
}

void UnplacedJobs::add(const github::Job& job, Timestamp queued_at, const PoolIndex& pools) {
  if (const auto kind = kind_of(job, pools)) {
    insert(*kind, {job, queued_at});
  }
}

void UnplacedJobs::insert(Kind kind, UnplacedJob job) {
  const github::JobId id = job.job.id;
  std::size_t label_bytes = 0;
  for (const github::Label& label : job.job.labels) {
    label_bytes += label.str().size();
  }
  const UnplacedJob* known = find(id);
  if ((known != nullptr && (job.is_hearsay || !known->is_hearsay)) || struck_.contains(id) ||
      label_bytes > max_label_bytes) {
    return;
  }
  remove(id);
  const k8s::Namespace ns = job.origin ? job.origin->pool.ns : k8s::Namespace();
  auto* longest = &lists_[{kind, ns}];
  longest->emplace(id, std::move(job));
  std::size_t count = 0;
  for (auto& [key, list] : lists_) {
    if (key.first == kind) {
      count += list.size();
      longest = list.size() > longest->size() ? &list : longest;
    }
  }
  if (count > limits.at(static_cast<std::size_t>(kind))) {
    longest->erase(longest->begin());
  }
}

void UnplacedJobs::strike(const github::Job& job, const PoolIndex& pools) {
  remove(job.id);
  if (kind_of(job, pools) && struck_.insert(job.id).second && struck_.size() > max_struck) {
    struck_.erase(struck_.begin());
  }
}

void UnplacedJobs::remove(github::JobId job) {
  for (auto& [key, list] : lists_) {
    list.erase(job);
  }
}

void UnplacedJobs::expire(Timestamp now) {
  for (auto& [key, list] : lists_) {
    std::erase_if(
        list, [&](const auto& each) { return each.second.queued_at + backlog_lifetime <= now; });
  }
  std::erase_if(lists_, [](const auto& each) { return each.second.empty(); });
}

UnplacedJob* UnplacedJobs::find(github::JobId job) {
  for (auto& [key, list] : lists_) {
    if (const auto found = list.find(job); found != list.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

std::vector<github::JobId> UnplacedJobs::oldest_first() const {
  std::set<std::pair<Timestamp, github::JobId>> by_age;
  for (const auto& [key, list] : lists_) {
    for (const auto& [id, job] : list) {
      by_age.emplace(job.queued_at, id);
    }
  }
  std::vector<github::JobId> ids(by_age.size());
  std::ranges::transform(by_age, ids.begin(), [](const auto& each) { return each.second; });
  return ids;
}

std::vector<const UnplacedJob*> UnplacedJobs::self_hosted() const {
  std::vector<const UnplacedJob*> jobs;
  for (const auto& [key, list] : lists_) {
    if (key.first != Kind::unclear) {
      std::ranges::transform(list, std::back_inserter(jobs),
                             [](const auto& each) { return &each.second; });
    }
  }
  return jobs;
}

std::size_t UnplacedJobs::count_self_hosted(Timestamp queued_by) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      self_hosted(), [&](const UnplacedJob* job) { return job->queued_at <= queued_by; }));
}

std::size_t UnplacedJobs::size() const {
  std::size_t count = 0;
  for (const auto& [key, list] : lists_) {
    count += list.size();
  }
  return count;
}

}  // namespace autoscaler::scaling::hra
