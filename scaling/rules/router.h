#pragma once

#include <span>
#include <string>
#include <vector>

#include "scaling/rules/pool_index.h"

// Which pool a job goes to. `matches` is PoolIndex::matching() for the job. `groups` is what GitHub
// lists as visible to its repository; when it is null, every group counts as visible.
namespace autoscaler::scaling {

struct Refusal {
  k8s::ObjectKey pool;
  std::string reason;
};

struct Route {
  PoolPtr winner;      // Null when no pool can take the job.
  std::string reason;  // Why that pool, or why none.
};

Route route(const github::Job& job, std::span<const PoolPtr> matches,
            const github::RunnerGroups* groups);

// Where a job goes that has waited in vain in `current`: the next candidate in rank, if any.
PoolPtr next_candidate(const github::Job& job, std::span<const PoolPtr> matches,
                       const github::RunnerGroups* groups, const Pool& current);

// Whether the pool's runner group lets the job in.
bool group_admits(const Pool& pool, const github::Job& job, const github::RunnerGroups* groups);

// Whether anything that GitHub could say about groups would change the route.
bool depends_on_groups(const github::Job& job, std::span<const PoolPtr> matches);

// Where to remember a finished job that no pool holds; null if it could never have had one.
PoolPtr keeper_of(const github::Job& job, std::span<const PoolPtr> matches);

// For a job with no winner: why each of the nearest few pools does not take it.
std::vector<Refusal> nearest_refusals(const github::Job& job, const PoolIndex& index,
                                      const github::RunnerGroups* groups);

// Such as "[self-hosted, gpu]".
std::string format_labels(std::span<const github::Label> labels);

}  // namespace autoscaler::scaling
