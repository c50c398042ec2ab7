#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "scaling/hra/rules/ledger.h"

namespace autoscaler::scaling::hra {

// In the order in which one copy of a job prevails over another.
enum class Standing : std::uint8_t { finished, running, queued };

// A job as one pool holds or remembers it.
struct JobCopy {
  k8s::ObjectKey pool;
  Standing standing = Standing::queued;
  int moves = 0;

  bool operator==(const JobCopy&) const = default;
};

// Where every known job is. Two HRAs cannot be written at once, so for a moment a job may be in
// several. All replicas rank such copies alike, and remove all but the first.
class JobIndex {
 public:
  // Replaces what is known of `pool`. Returns the pools that now hold a copy that must go.
  std::set<k8s::ObjectKey> update(const k8s::ObjectKey& pool, const Ledger& before,
                                  const Ledger& after);

  // The prevailing copy comes first.
  std::vector<JobCopy> copies(github::JobId job) const;

  // The jobs that `pool` holds although another copy ranks first, whoever wrote that.
  std::vector<github::JobId> losers(const k8s::ObjectKey& pool, const Ledger& ledger) const;

 private:
  struct Copy {
    std::shared_ptr<const k8s::ObjectKey> pool;  // Shared, since there are thousands to a pool.
    Standing standing;
    int moves;
  };

  std::multimap<github::JobId, Copy> copies_;
};

}  // namespace autoscaler::scaling::hra
