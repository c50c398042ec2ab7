#pragma once

#include <functional>
#include <optional>

#include "k8s/leadership/leader_election.h"

namespace autoscaler::k8s {

// Whether this replica may do what only one should. `client` must outlive it.
class Leadership {
 public:
  using Write = std::function<Task<ApiResult<>>(MonoTime deadline)>;

  // Without a Lease there is no election, and every replica leads.
  Leadership(Loop& loop, Client& client, std::optional<ObjectKey> lease, HolderIdentity identity);

  // Begins to compete. Until then it reads and writes nothing.
  void start();

  bool leads() const { return !lease_ || (election_ && election_->leads()); }
  const std::optional<ObjectKey>& lease() const { return lease_; }
  const HolderIdentity& identity() const { return identity_; }

  // Emitted after leads() has changed.
  Signal<> changed;

  // Sends a write if this replica leads. It is over before another can.
  Task<ApiResult<>> write(Write send);

  // Stops leading for good, and hands over once the writes under way have ended.
  Task<> resign();

 private:
  Loop& loop_;
  Client& client_;
  std::optional<ObjectKey> lease_;
  HolderIdentity identity_;
  std::optional<LeaderElection> election_;
  int writes_ = 0;  // Under way.
  std::optional<Latch> writes_ended_;
};

}  // namespace autoscaler::k8s
