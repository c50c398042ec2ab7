#include "scaling/hra/webhook/job_router.h"

#include <algorithm>

namespace autoscaler::scaling::hra {
namespace {

// Someone may have just shared a group with the repository, and be waiting for this very job.
constexpr Duration refusal_max_age = 5s;

// A job's labels come from its payload, so what is kept by them needs bounds.
constexpr std::size_t max_shortlists = 1'000;
constexpr std::size_t max_labels_kept = 32;

// Whether choosing `pool`, or none if it is null, rests on an answer that did not come.
bool is_guess(const Visibility& visibility, const PoolPtr& pool) {
  return std::ranges::any_of(visibility.answers, [&](const auto& answer) {
    return !answer.second && (!pool || (pool->has_group() && pool->credentials == answer.first));
  });
}

}  // namespace

std::shared_ptr<const Shortlist> JobRouter::shortlist(const github::Job& job) {
  const PoolIndex& index = pools_.index();
  if (std::exchange(shortlists_generation_, index.generation()) != index.generation() ||
      shortlists_.size() == max_shortlists) {
    shortlists_.clear();
  }
  std::pair key(index.scopes_with_pools(job), job.labels);
  if (const auto found = shortlists_.find(key); found != shortlists_.end()) {
    return found->second;
  }
  const auto matches = index.matching(job);
  auto shortlist = std::make_shared<const Shortlist>(shortlist_of(job, matches));
  if (matches.size() > 2 && job.labels.size() <= max_labels_kept) {
    shortlists_.emplace(std::move(key), shortlist);
  }
  return shortlist;
}

Task<Routing> JobRouter::find(github::Job job, github::Urgency urgency) {
  const auto matches = shortlist(job);
  if (!depends_on_groups(job, matches->pools)) {
    co_return Routing{.route = route_among(job, *matches, {})};
  }
  Answers answers = co_await ask_for(matches->pools, job.repository, cache_ttl_, urgency);
  // Pools may have changed during each wait.
  const auto route_now = [&] { return route_among(job, *shortlist(job), answers.visibility); };
  Route found = route_now();
  if (!found.winner && answers.caveat.empty()) {
    answers = co_await ask_for(shortlist(job)->pools, job.repository, refusal_max_age, urgency);
    found = route_now();
  }
  found.reason += answers.caveat;
  const bool guessed = is_guess(answers.visibility, found.winner);
  co_return Routing{std::move(found), std::move(answers.visibility), guessed};
}

Task<std::vector<Routing>> JobRouter::find_overflow(github::Job job, PoolPtr winner,
                                                    github::Urgency urgency) {
  auto takers = pools_.index().matching(job);
  std::erase_if(takers,
                [&](const PoolPtr& pool) { return !pool->accepts_overflow && pool != winner; });
  const Answers answers = co_await ask_for(std::move(takers), job.repository, cache_ttl_, urgency);
  std::vector<Routing> routings;
  for (const PoolPtr& pool :
       overflow_candidates(job, pools_.index().matching(job), answers.visibility, *winner)) {
    routings.push_back(
        {.route = {pool,
                   fmt::format("{} {}, and this is the next pool that accepts overflow "
                               "and has room{}",
                               winner->key.str(), winner->is_stalled ? "gets no pods" : "is full",
                               answers.caveat)},
         .guessed = is_guess(answers.visibility, pool)});
  }
  co_return routings;
}

Task<PoolPtr> JobRouter::find_next(github::Job job, PoolPtr current) {
  Answers answers;
  if (auto matches = pools_.index().matching(job);
      std::ranges::any_of(matches, [&](const PoolPtr& pool) {
        return pool->key != current->key && pool->has_group();
      })) {
    answers =
        co_await ask_for(std::move(matches), job.repository, cache_ttl_, github::Urgency::replay);
  }
  const PoolPtr next =
      next_candidate(job, pools_.index().matching(job), answers.visibility, *current);
  co_return is_guess(answers.visibility, next) ? nullptr : next;
}

Task<JobRouter::Answers> JobRouter::ask_for(std::vector<PoolPtr> pools,
                                            github::Repository repository, Duration max_age,
                                            github::Urgency urgency, Closed closed) {
  std::map<std::optional<k8s::ObjectKey>, Future<Answer>> asked;
  for (const PoolPtr& pool : pools) {
    if (pool->has_group() && (pool->closed_because.empty() || closed == Closed::too) &&
        !asked.contains(pool->credentials)) {
      const auto& answer = asked.try_emplace(pool->credentials, loop_).first->second;
      loop_.spawn(ask_with(pool->credentials, repository, max_age, urgency, answer));
    }
  }
  Answers answers;
  for (const auto& [secret, future] : asked) {
    const Answer answer = co_await future.get();
    if (!answer) {
      continue;
    }
    answers.visibility.answers[secret] = answer->groups;
    if (!answer->problem.empty()) {
      answers.caveat += fmt::format(
          " ({}: {})", answer->groups ? "by an older answer" : "every group counted as visible",
          answer->problem);
    }
  }
  co_return answers;
}

Task<> JobRouter::ask_with(std::optional<k8s::ObjectKey> secret, github::Repository repository,
                           Duration max_age, github::Urgency urgency, Future<Answer> answer) {
  const auto account = co_await accounts_.await(std::move(secret));
  if (!account) {
    answer.set(github::VisibilityCache::Answer{.problem = account.error().message});
  } else if (*account == nullptr) {
    answer.set(std::nullopt);
  } else {
    auto groups =
        co_await (*account)->visibility.groups_for(std::move(repository), max_age, urgency);
    ++(groups.cached ? cache_hits_ : cache_misses_);
    answer.set(std::move(groups));
  }
}

}  // namespace autoscaler::scaling::hra
