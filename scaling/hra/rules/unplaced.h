#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "scaling/hra/rules/routing/pool_index.h"

namespace autoscaler::scaling::hra {

struct UnplacedJob {
  // The pool that held it, and can serve it no longer.
  struct Origin {
    k8s::ObjectKey pool;
    std::optional<k8s::ObjectKey> credentials;
  };

  github::Job job;
  Timestamp queued_at;
  std::optional<Origin> origin;
  // Only that pool's ledger has spoken of it so far. Its labels are then the pool's, or none.
  bool is_hearsay = false;
  // The credentials that GitHub will not tell.
  std::set<std::optional<k8s::ObjectKey>> hidden_from;
  std::optional<Timestamp> confirmed;  // When GitHub was last asked whether it still waits.
};

// The queued jobs that no pool can take, until one can. When there are too many of a kind, the
// oldest goes; of abandoned ones, the oldest of the namespace that has left the most.
class UnplacedJobs {
 public:
  // Each kind has a list of its own, so that none can crowd out another.
  enum class Kind : std::uint8_t {
    self_hosted,  // By its labels, or because some pool has them.
    abandoned,
    unclear,  // It may be for one of GitHub's larger runners.
  };
  static constexpr std::array<std::size_t, 3> limits{10'000, 10'000, 1'000};
  static constexpr std::size_t max_label_bytes = 1'024;

  // False if its labels are those of GitHub's standard runners.
  static bool may_be_ours(const github::Job& job);

  // Neither adds a job that was struck, or changes one that is here, unless that was only hearsay.
  void add(const github::Job& job, Timestamp queued_at, const PoolIndex& pools);
  void add_abandoned(UnplacedJob job) { insert(Kind::abandoned, std::move(job)); }
  // It has started or finished. Its `queued` may be yet to come.
  void strike(const github::Job& job, const PoolIndex& pools);
  bool is_struck(github::JobId job) const { return struck_.contains(job); }
  void remove(github::JobId job);
  // Drops those that GitHub has given up by now.
  void expire(Timestamp now);

  // The pointer lasts until the next change.
  UnplacedJob* find(github::JobId job);
  std::vector<github::JobId> oldest_first() const;
  std::size_t size() const;
  // These leave out the unclear ones. The pointers last until the next change.
  std::vector<const UnplacedJob*> self_hosted() const;
  std::size_t count_self_hosted(Timestamp queued_by) const;

 private:
  static std::optional<Kind> kind_of(const github::Job& job, const PoolIndex& pools);
  void insert(Kind kind, UnplacedJob job);

  // GitHub's ids rise with time.
  std::map<std::pair<Kind, k8s::Namespace>, std::map<github::JobId, UnplacedJob>> lists_;
  std::set<github::JobId> struck_;
};

}  // namespace autoscaler::scaling::hra
