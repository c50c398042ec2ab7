#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scaling/hra/rules/routing/pool_index.h"
#include "scaling/rules/refusal.h"

// Which pool a job goes to. `matches` is PoolIndex::matching() for the job.
namespace autoscaler::scaling::hra {

// What GitHub lists as visible to the job's repository. A pool goes by the answer that its own
// credentials got. Without one, its group counts as visible.
struct Visibility {
  Visibility() = default;
  // The answer to the service's own credentials, or null.
  Visibility(const github::RunnerGroups* groups);

  const github::RunnerGroups* for_pool(const Pool& pool) const;

  // By Pool::credentials. Null where GitHub was asked in vain.
  std::map<std::optional<k8s::ObjectKey>, std::shared_ptr<const github::RunnerGroups>> answers;
};

struct Route {
  PoolPtr winner;      // Null when no pool can take the job.
  std::string reason;  // Why that pool, or why none.
};

Route route(const github::Job& job, std::span<const PoolPtr> matches, const Visibility& visibility);

// The matches that could come first or second, whatever GitHub says: of those that it cannot tell
// apart, the best two. It serves in place of all the matches wherever only the best are wanted.
struct Shortlist {
  std::vector<PoolPtr> pools;
  std::map<const Pool*, std::size_t> omitted_behind;
};
Shortlist shortlist_of(const github::Job& job, std::span<const PoolPtr> matches);
Route route_among(const github::Job& job, const Shortlist& shortlist, const Visibility& visibility);

// Where a job goes that has waited in vain in `current`: the next candidate in rank, if any.
PoolPtr next_candidate(const github::Job& job, std::span<const PoolPtr> matches,
                       const Visibility& visibility, const Pool& current);

// Where a job goes if `winner` is full or stalled, in rank order. Like next_candidate(), it gives
// only pools of a lower rank, so no job can come back.
std::vector<PoolPtr> overflow_candidates(const github::Job& job, std::span<const PoolPtr> matches,
                                         const Visibility& visibility, const Pool& winner);

// Whether the pool's runner group lets the job in.
bool group_admits(const Pool& pool, const github::Job& job, const Visibility& visibility);

// Whether anything that GitHub could say about groups would change the route.
bool depends_on_groups(const github::Job& job, std::span<const PoolPtr> matches);

// Where to remember a finished job that no pool holds; null if it could never have had one.
PoolPtr keeper_of(const github::Job& job, std::span<const PoolPtr> matches);

// For a job with no winner: why each of the nearest few pools does not take it.
std::vector<Refusal> nearest_refusals(const github::Job& job, const PoolIndex& index,
                                      const Visibility& visibility);

struct Verdict {
  PoolPtr pool;
  bool is_candidate = false;
  std::string reason;
};
// Why each of `pools` could take the job or not: the candidates in rank order, then the nearest.
// No list of labels is cut short.
std::vector<Verdict> judge_pools(const github::Job& job, std::span<const PoolPtr> pools,
                                 const Visibility& visibility);

// A pool of the same scope and group that wins every job that `pool` could take; null if there is
// none, or if `pool` gets jobs all the same, by overflow.
PoolPtr shadow_over(const PoolPtr& pool, const PoolIndex& index);

}  // namespace autoscaler::scaling::hra
