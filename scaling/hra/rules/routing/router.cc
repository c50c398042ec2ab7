#include "scaling/hra/rules/routing/router.h"

#include <algorithm>
#include <array>
#include <functional>

namespace autoscaler::scaling::hra {
namespace {

using github::Job;
using github::RunnerGroup;
using github::RunnerGroups;

constexpr std::size_t refusals_shown = 5;

enum class Tier : std::uint8_t {
  repository,
  default_organization_group,
  default_enterprise_group,
  named_organization_group,
  named_enterprise_group,
};

// The least wins, and the members are compared in this order.
struct Rank {
  bool parked = false;
  bool awaits_target = false;
  bool is_unvouched = false;
  bool restricted_to_workflows = false;
  std::int64_t lowness = 0;  // Falls as the priority rises.
  bool needs_assumed_label = false;
  Tier tier = Tier::repository;
  std::ptrdiff_t unasked_labels = 0;
  k8s::ObjectKey key;

  auto operator<=>(const Rank&) const = default;
};

struct Candidate {
  PoolPtr pool;
  Rank rank;
};

bool is_enterprise(const Pool& pool) {
  return std::holds_alternative<github::EnterpriseSlug>(pool.scope);
}

// Null if GitHub does not list it, or has not been asked.
const RunnerGroup* group_of(const Pool& pool, const Visibility& visibility) {
  const RunnerGroups* groups = visibility.for_pool(pool);
  if (groups == nullptr || !pool.has_group()) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(*groups, [&](const RunnerGroup& group) {
    return group.inherited == is_enterprise(pool) &&
           (pool.group.empty() ? group.is_default : group.name == pool.group);
  });
  return found != groups->end() ? &*found : nullptr;
}

// Why the pool's group keeps the job out, or "".
std::string group_refusal(const Pool& pool, const Job& job, const Visibility& visibility) {
  const RunnerGroup* group = group_of(pool, visibility);
  if (visibility.for_pool(pool) == nullptr || !pool.has_group() ||
      (group != nullptr && (!job.is_public || group->allows_public_repositories))) {
    return "";
  }
  const std::string name =
      pool.group.empty() ? "the default runner group"
                         : fmt::format("runner group \"{}\"", printable(pool.group.str(), 100));
  return group != nullptr
             ? name + " does not admit public repositories"
             : fmt::format("{} is not visible to {}", name, job.repository.full_name());
}

Tier tier_of(const Pool& pool, const RunnerGroup* group) {
  if (!pool.has_group()) {
    return Tier::repository;
  }
  if (pool.group.empty() || (group != nullptr && group->is_default)) {
    return is_enterprise(pool) ? Tier::default_enterprise_group : Tier::default_organization_group;
  }
  return is_enterprise(pool) ? Tier::named_enterprise_group : Tier::named_organization_group;
}

Rank rank_of(const Pool& pool, const Job& job, const Visibility& visibility) {
  const RunnerGroup* group = group_of(pool, visibility);
  const auto asked = [&](const github::Label& label) {
    return std::ranges::find(job.labels, label) != job.labels.end();
  };
  return {.parked = pool.max_replicas <= 0,
          .awaits_target = pool.awaits_target,
          // A tenant could break its own credentials, to have its group count as visible.
          .is_unvouched = pool.is_bound_to_group && pool.credentials &&
                          visibility.answers.contains(pool.credentials) && group == nullptr,
          .restricted_to_workflows = group != nullptr && group->restricted_to_workflows,
          .lowness = -1 - pool.priority,  // Unlike negation, this cannot overflow.
          .needs_assumed_label = std::ranges::any_of(pool.assumed, asked),
          .tier = tier_of(pool, group),
          .unasked_labels = std::ranges::count_if(pool.declared, std::not_fn(asked)),
          .key = pool.key};
}

std::string_view advantage(const Rank& winner, const Rank& next) {
  if (winner.parked != next.parked) {
    return "the other's maxReplicas is 0";
  }
  if (winner.awaits_target != next.awaits_target) {
    return "the other's target is being deleted";
  }
  if (winner.is_unvouched != next.is_unvouched) {
    return "the other's own credentials got no answer from GitHub";
  }
  if (winner.restricted_to_workflows != next.restricted_to_workflows) {
    return "the other's group is restricted to selected workflows";
  }
  if (winner.lowness != next.lowness) {
    return "it has a higher priority";
  }
  if (winner.needs_assumed_label != next.needs_assumed_label) {
    return "the other's OS or architecture is only assumed";
  }
  if (winner.tier != next.tier) {
    return "its scope or group comes first";
  }
  return winner.unasked_labels != next.unasked_labels
             ? "it has fewer labels that the job did not ask for"
             : "its name comes first";
}

bool opted_in(const Candidate& candidate) {
  return candidate.pool->accepts_unlabelled;
}

// The open and visible matches, with the best two first.
std::vector<Candidate> candidates_for(const Job& job, std::span<const PoolPtr> matches,
                                      const Visibility& visibility) {
  std::vector<Candidate> candidates;
  for (const PoolPtr& pool : matches) {
    if (pool->closed_because.empty() && group_refusal(*pool, job, visibility).empty()) {
      candidates.push_back({pool, rank_of(*pool, job, visibility)});
    }
  }
  if (job.labels.empty()) {
    // The job asked for a group, and the event does not say which.
    const bool any_opted_in = std::ranges::any_of(candidates, opted_in);
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return any_opted_in ? !opted_in(candidate) : !candidate.pool->has_group();
    });
  }
  const auto ranked = std::min<std::ptrdiff_t>(2, std::ssize(candidates));
  std::ranges::partial_sort(candidates, candidates.begin() + ranked, {}, &Candidate::rank);
  return candidates;
}

// The candidates that could take a job in place of `pool`, in rank order.
std::vector<Candidate> stand_ins_for(const Pool& pool, const Job& job,
                                     std::span<const PoolPtr> matches,
                                     const Visibility& visibility) {
  auto candidates = candidates_for(job, matches, visibility);
  // A pool that is no longer a candidate gives way to all that are.
  const bool ranked = std::ranges::any_of(
      candidates, [&](const Candidate& candidate) { return candidate.pool->key == pool.key; });
  const Rank rank = rank_of(pool, job, visibility);
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.rank.parked || candidate.rank.awaits_target || candidate.pool->is_stalled ||
           (ranked && candidate.rank <= rank) || (job.labels.empty() && !opted_in(candidate));
  });
  std::ranges::sort(candidates, {}, &Candidate::rank);
  return candidates;
}

std::string why_none(const Job& job, std::span<const PoolPtr> matches) {
  if (job.labels.empty()) {
    return "the job has no labels, and no organization or enterprise pool is open and visible to " +
           job.repository.full_name();
  }
  if (matches.empty()) {
    return fmt::format("no pool for {} has the labels {}", job.repository.full_name(),
                       github::format_labels(job.labels));
  }
  return fmt::format("no pool with the labels {} is open and visible to {}",
                     github::format_labels(job.labels), job.repository.full_name());
}

std::string refusal_of(const Pool& pool, const Job& job, const Visibility& visibility,
                       std::size_t max_label_bytes = 400) {
  std::string reasons;
  const auto add = [&](std::string_view reason) {
    reasons.append(reasons.empty() || reason.empty() ? "" : "; ").append(reason);
  };
  const bool in_scope = pool.is_in_scope(job);
  if (!in_scope) {
    add(fmt::format("it serves {}, {}", printable(format_scope(pool.scope), 250),
                    is_enterprise(pool) && !job.enterprise
                        ? "and the job names no enterprise (see --enterprise-slug)"
                        : "which is not the job's scope"));
  }
  if (const auto missing = missing_labels(pool, job); !missing.empty()) {
    add("it lacks the labels ");
    reasons += github::format_labels(missing, max_label_bytes);
  }
  add(pool.closed_because);
  add(in_scope ? group_refusal(pool, job, visibility) : "");
  if (job.labels.empty() && !pool.accepts_unlabelled) {
    add(fmt::format("it is not annotated {}accept-unlabelled", k8s::annotation_prefix));
  }
  return reasons;
}

// The labels of the jobs for which `pool` compares best with `rival`.
std::vector<std::vector<github::Label>> best_cases(const Pool& pool, const Pool& rival) {
  std::vector<github::Label> own;
  std::ranges::set_difference(pool.declared, rival.declared, std::back_inserter(own));
  std::vector<std::vector<github::Label>> cases;
  for (const github::Label& label : pool.labels) {
    cases.push_back(own);
    cases.back().push_back(label);
  }
  return cases;
}

}  // namespace

Visibility::Visibility(const RunnerGroups* groups) {
  if (groups != nullptr) {
    answers[std::nullopt] = std::make_shared<RunnerGroups>(*groups);
  }
}

const RunnerGroups* Visibility::for_pool(const Pool& pool) const {
  const auto found = answers.find(pool.credentials);
  return found != answers.end() ? found->second.get() : nullptr;
}

Route route(const Job& job, std::span<const PoolPtr> matches, const Visibility& visibility) {
  return route_among(job, {{matches.begin(), matches.end()}}, visibility);
}

Shortlist shortlist_of(const Job& job, std::span<const PoolPtr> matches) {
  const auto kind_of = [](const Pool& pool) {
    return std::tuple(pool.scope.index(), pool.group, pool.credentials, pool.closed_because.empty(),
                      pool.accepts_unlabelled, pool.accepts_overflow, pool.is_stalled,
                      pool.is_bound_to_group);
  };
  std::map<std::invoke_result_t<decltype(kind_of), const Pool&>, std::vector<Candidate>> kinds;
  for (const PoolPtr& pool : matches) {
    kinds[kind_of(*pool)].push_back({pool, rank_of(*pool, job, {})});
  }
  Shortlist shortlist;
  for (auto& [kind, alike] : kinds) {
    const auto kept = std::span(alike).first(std::min<std::size_t>(2, alike.size()));
    std::ranges::partial_sort(alike, alike.begin() + std::ssize(kept), {}, &Candidate::rank);
    std::ranges::transform(kept, std::back_inserter(shortlist.pools), &Candidate::pool);
    shortlist.omitted_behind[kept.back().pool.get()] = alike.size() - kept.size();
  }
  return shortlist;
}

Route route_among(const Job& job, const Shortlist& shortlist, const Visibility& visibility) {
  const auto candidates = candidates_for(job, shortlist.pools, visibility);
  if (candidates.empty()) {
    return {.reason = why_none(job, shortlist.pools)};
  }
  std::size_t count = candidates.size();
  for (const Candidate& candidate : candidates) {
    const auto omitted = shortlist.omitted_behind.find(candidate.pool.get());
    count += omitted != shortlist.omitted_behind.end() ? omitted->second : 0;
  }
  const Candidate& best = candidates.front();
  if (job.labels.empty() && !opted_in(best)) {
    if (candidates.size() == 1) {
      return {best.pool, "the job has no labels, and this is the only visible pool"};
    }
    return {.reason = fmt::format("the job has no labels, and {} pools are visible; annotate one "
                                  "with {}accept-unlabelled=true",
                                  count, k8s::annotation_prefix)};
  }
  if (candidates.size() == 1) {
    return {best.pool, "the only pool that can take " + github::format_labels(job.labels)};
  }
  const Candidate& next = candidates[1];
  return {best.pool, fmt::format("the best of {} pools for {}; ahead of {} because {}", count,
                                 github::format_labels(job.labels), next.pool->key.str(),
                                 advantage(best.rank, next.rank))};
}

PoolPtr next_candidate(const Job& job, std::span<const PoolPtr> matches,
                       const Visibility& visibility, const Pool& current) {
  const auto candidates = stand_ins_for(current, job, matches, visibility);
  return candidates.empty() ? nullptr : candidates.front().pool;
}

std::vector<PoolPtr> overflow_candidates(const Job& job, std::span<const PoolPtr> matches,
                                         const Visibility& visibility, const Pool& winner) {
  std::vector<PoolPtr> pools;
  if (std::ranges::any_of(matches, [](const PoolPtr& pool) { return pool->accepts_overflow; })) {
    for (const Candidate& candidate : stand_ins_for(winner, job, matches, visibility)) {
      if (candidate.pool->accepts_overflow && candidate.pool->key != winner.key) {
        pools.push_back(candidate.pool);
      }
    }
  }
  return pools;
}

bool group_admits(const Pool& pool, const Job& job, const Visibility& visibility) {
  return group_refusal(pool, job, visibility).empty();
}

bool depends_on_groups(const Job& job, std::span<const PoolPtr> matches) {
  // An answer can remove, restrict or re-tier a group, but never lift it above a repository pool.
  const auto candidates = candidates_for(job, matches, {});
  return !candidates.empty() && candidates.front().pool->has_group();
}

PoolPtr keeper_of(const Job& job, std::span<const PoolPtr> matches) {
  if (const auto candidates = candidates_for(job, matches, {}); !candidates.empty()) {
    return candidates.front().pool;
  }
  // A closed pool may open before the job's `queued` arrives.
  return job.labels.empty() || matches.empty() ? nullptr : matches.front();
}

std::vector<Refusal> nearest_refusals(const Job& job, const PoolIndex& index,
                                      const Visibility& visibility) {
  std::vector<Refusal> refusals;
  refusals.reserve(refusals_shown);
  for (const PoolPtr& pool : index.nearest(job, refusals_shown)) {
    refusals.push_back({pool->key, refusal_of(*pool, job, visibility),
                        pool->scope_forbidden && pool->has_all(job.labels)});
  }
  return refusals;
}

std::vector<Verdict> judge_pools(const Job& job, std::span<const PoolPtr> pools,
                                 const Visibility& visibility) {
  std::vector<PoolPtr> matches;
  std::ranges::copy_if(pools, std::back_inserter(matches), [&](const PoolPtr& pool) {
    return pool->is_in_scope(job) && pool->has_all(job.labels);
  });
  const Route best = route(job, matches, visibility);
  auto candidates =
      best.winner ? candidates_for(job, matches, visibility) : std::vector<Candidate>();
  std::ranges::sort(candidates, {}, &Candidate::rank);

  std::vector<Verdict> verdicts;
  std::vector<PoolPtr> refused(pools.begin(), pools.end());
  for (const auto& [pool, rank] : candidates) {
    verdicts.push_back(
        {pool, true,
         pool == best.winner
             ? best.reason
             : fmt::format("it could take the job, but {} is ahead because {}",
                           best.winner->key.str(), advantage(candidates.front().rank, rank))});
    std::erase(refused, pool);
  }
  std::ranges::sort(refused, {}, [&](const PoolPtr& pool) {
    return std::tuple(!pool->is_in_scope(job), missing_labels(*pool, job).size(), pool->key);
  });
  for (const PoolPtr& pool : refused) {
    verdicts.push_back({pool, false, refusal_of(*pool, job, visibility, std::string::npos)});
  }
  return verdicts;
}

PoolPtr shadow_over(const PoolPtr& pool, const PoolIndex& index) {
  if (!pool->closed_because.empty() || pool->accepts_overflow || pool->accepts_unlabelled ||
      pool->max_replicas <= 0) {
    return nullptr;
  }
  const github::Owner owner = github::owner_of(pool->scope);
  const auto* repository = std::get_if<github::Repository>(&pool->scope);
  Job job{.repository = repository != nullptr ? *repository : github::Repository{owner},
          .organization = owner,
          .enterprise = github::EnterpriseSlug(owner.str()),
          .labels = pool->labels};
  for (const PoolPtr& rival : index.matching(job)) {
    const auto wins = [&](const std::vector<github::Label>& labels) {
      job.labels = labels;
      return route(job, std::array{pool, rival}, {}).winner == rival;
    };
    if (rival != pool && rival->scope == pool->scope && rival->group == pool->group &&
        !pool->labels.empty() && std::ranges::all_of(best_cases(*pool, *rival), wins)) {
      return rival;
    }
  }
  return nullptr;
}

}  // namespace autoscaler::scaling::hra
