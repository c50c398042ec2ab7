#pragma once

#include <optional>

#include "k8s/controller/controller.h"
#include "k8s/leadership/lease.h"

namespace autoscaler::k8s {

// Competes for a Lease by client-go's protocol and timings, so that it can share one with a Go
// program. No clock is compared with another: a Lease has expired when a candidate has seen it
// unchanged for its duration. `client` must outlive it.
class LeaderElection {
 public:
  static constexpr std::chrono::seconds lease_duration = 15s;
  static constexpr Duration renew_deadline = 10s;
  static constexpr Duration retry_period = 2s;

  // The Lease as `holder` writes it to take or renew it.
  static Lease claimed(Lease lease, const HolderIdentity& holder, WallTime now);

  LeaderElection(Loop& loop, Client& client, ObjectKey lease, HolderIdentity identity);

  // Emitted after leads() has changed.
  Signal<> changed;

  // It goes by the clock, so it is right even in a process that has just been unfrozen.
  bool leads() const { return loop_.now() < renewed_ + renew_deadline; }

  // When a write that the leader begins now must be over: before any other can lead.
  MonoTime write_deadline() const { return renewed_ + lease_duration - 1s; }

  // Stops leading and competing, for good.
  void withdraw();

  // After withdraw(), frees the Lease if it is ours, so that the next leader need not wait.
  Task<> release();

 private:
  Task<StepResult> step();
  Task<ApiResult<>> acquire_or_renew();
  Task<ApiResult<>> read();
  Task<ApiResult<>> write(Lease lease);
  bool is_taken() const;
  void set_renewed(MonoTime renewed);
  void announce();

  Loop& loop_;
  Client& client_;
  HolderIdentity identity_;
  Store<Object> watch_;
  Lease lease_;                         // As last read or written.
  MonoTime seen_;                       // When it was first seen so.
  MonoTime renewed_ = MonoTime::min();  // When our last good write of it began.
  std::optional<Latch> writing_;
  bool announced_ = false;  // What leads() was when `changed` was last emitted.
  bool failing_ = false;
  bool withdrawn_ = false;
  Controller controller_;
};

}  // namespace autoscaler::k8s
