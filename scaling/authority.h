#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "k8s/cache/store.h"
#include "k8s/leadership/leader_election.h"
#include "scaling/arc_lease.h"
#include "scaling/settings.h"

namespace autoscaler::scaling {

// Whether this replica may do what only one should. `client` must outlive it.
class Authority {
 public:
  // ARC's Lease is not needed before `pools_ready`, and reading it would delay that.
  Authority(Loop& loop, k8s::Client& client, const Settings& settings, const Latch& pools_ready);

  // Without an election, every replica leads.
  bool leads() const { return !election_ || election_->leads(); }
  Task<> await_lead();

  // It leads, and ARC's manager is not at work.
  bool may_scale() const { return leads() && (!arc_ || arc_->obstacle().empty()); }

  bool arc_is_running() const { return arc_ && arc_->held(); }

  // Why ARC's Lease keeps this process from scaling, or "".
  std::string arc_obstacle() const { return arc_ ? arc_->obstacle() : ""; }

  // `observer` is called when may_scale() may have changed. Others may have written meanwhile.
  void observe(std::function<void()> observer) { observers_.push_back(std::move(observer)); }

  // Every write that needs may_scale() goes through one of these. It is over before another replica
  // can lead.
  Task<k8s::ApiResult<>> write(std::function<Task<k8s::ApiResult<>>(MonoTime deadline)> send);
  Task<k8s::ApiResult<>> patch(k8s::ObjectStore* store, k8s::ObjectKey key, std::string patch,
                               k8s::Part part = k8s::Part::object);

  // Stops leading for good, and hands over once the writes under way have ended.
  Task<> resign();

 private:
  void on_change();

  Loop& loop_;
  std::optional<k8s::LeaderElection> election_;
  std::optional<ArcLease> arc_;
  std::vector<std::function<void()>> observers_;
  Latch changed_;
  int writes_ = 0;  // Under way.
  std::optional<Latch> writes_ended_;
};

}  // namespace autoscaler::scaling
