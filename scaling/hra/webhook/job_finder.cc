#include "scaling/hra/webhook/job_finder.h"

#include "scaling/hra/rules/routing/router.h"

namespace autoscaler::scaling::hra {

Task<> JobFinder::prepare(github::Job job) {
  constexpr std::size_t max_owners = 10'000;
  if (job.enterprise && enterprises_.size() < max_owners) {
    enterprises_.insert_or_assign(job.repository.owner, *job.enterprise);
  }
  std::vector<PoolPtr> doubted;
  for (const JobCopy& copy : pools_.copies(job)) {
    if (!believes(copy.pool, job)) {
      doubted.push_back(pools_.find(copy.pool)->pool);
    }
  }
  if (!doubted.empty()) {
    co_await router_.survey(std::move(doubted), std::move(job.repository));
  }
}

bool JobFinder::believes(const k8s::ObjectKey& pool, const github::Job& job) const {
  if (!pools_.may_serve(pool, job)) {
    return false;
  }
  const Pool& holder = *pools_.find(pool)->pool;
  if (!holder.is_bound_to_group) {
    return true;
  }
  const auto account = accounts_.find(holder.credentials);
  if (!account || *account == nullptr) {
    return static_cast<bool>(
        account);  // With no credentials at all, every group counts as visible.
  }
  Visibility visibility;
  const auto& groups = visibility.answers[holder.credentials] =
      (*account)->visibility.last_answer(job.repository);
  return groups && group_admits(holder, job, visibility);
}

std::vector<JobCopy> JobFinder::copies(const github::Job& job) const {
  auto found = pools_.jobs().copies(job.id);
  std::erase_if(found, [&](const JobCopy& copy) { return !believes(copy.pool, job); });
  return found;
}

std::optional<k8s::ObjectKey> JobFinder::finished_in(const github::Job& job) const {
  const auto found = copies(job);
  return !found.empty() && found.front().standing == Standing::finished
             ? std::optional(found.front().pool)
             : std::nullopt;
}

// Only a copy that ranks higher can win. So replicas that believe different ledgers never withdraw
// each other's.
std::optional<JobCopy> JobFinder::winner_over(const PoolState& state, github::JobId job) const {
  github::Job held = state.job_of(*state.ledger.find(job), std::nullopt);
  // No ledger records a job's enterprise.
  if (const auto known = enterprises_.find(held.repository.owner); known != enterprises_.end()) {
    held.enterprise = known->second;
  }
  for (const JobCopy& copy : pools_.jobs().copies(job)) {
    if (copy.pool == state.hra->key) {
      break;
    }
    if (believes(copy.pool, held)) {
      return copy;
    }
  }
  return std::nullopt;
}

}  // namespace autoscaler::scaling::hra
