#include "scaling/job_router.h"

#include <algorithm>

namespace autoscaler::scaling {
namespace {

// Someone may have just shared a group with the repository, and be waiting for this very job.
constexpr Duration refusal_max_age = 5s;

}  // namespace

JobRouter::JobRouter(Loop& loop, const Pools& pools, github::Client* github, Duration cache_ttl)
    : pools_(pools), cache_ttl_(cache_ttl) {
  if (github != nullptr) {
    visibility_.emplace(loop, *github);
  }
}

Task<Routing> JobRouter::find(github::Job job, github::Urgency urgency) {
  const auto matches = pools_.index().matching(job);
  if (!visibility_ || !depends_on_groups(job, matches)) {
    co_return Routing{.route = route(job, matches, nullptr)};
  }
  auto answer = co_await visibility_->groups_for(job.repository, cache_ttl_, urgency);
  // Pools may have changed during each wait.
  const auto route_now = [&] {
    return route(job, pools_.index().matching(job), answer.groups.get());
  };
  Route found = route_now();
  if (!found.winner && answer.problem.empty()) {
    answer = co_await visibility_->groups_for(job.repository, refusal_max_age, urgency);
    found = route_now();
  }
  if (!answer.problem.empty()) {
    found.reason += fmt::format(
        " ({}: {})", answer.groups ? "by an older answer" : "every group counted as visible",
        answer.problem);
  }
  co_return Routing{std::move(found), answer.groups, answer.groups == nullptr};
}

Task<PoolPtr> JobRouter::find_next(github::Job job, PoolPtr current) {
  const auto next_by = [&](const github::RunnerGroups* groups) {
    return next_candidate(job, pools_.index().matching(job), groups, *current);
  };
  const bool has_groups = std::ranges::any_of(
      pools_.index().matching(job),
      [&](const PoolPtr& pool) { return pool->key != current->key && pool->has_group(); });
  if (!visibility_ || !has_groups) {
    co_return next_by(nullptr);
  }
  const auto answer =
      co_await visibility_->groups_for(job.repository, cache_ttl_, github::Urgency::replay);
  co_return answer.groups ? next_by(answer.groups.get()) : nullptr;
}

}  // namespace autoscaler::scaling
