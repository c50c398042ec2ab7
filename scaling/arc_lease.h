#pragma once

#include <functional>
#include <map>
#include <string>

#include "k8s/leadership/lease.h"

namespace autoscaler::scaling {

// Follows the Lease that ARC's manager holds while it runs. `client` must outlive it.
class ArcLease {
 public:
  // With no namespace, `key` names a Lease in any that we may list, else in `own_namespace`.
  // `elected_by` is our own election's Lease. If that is ARC's, the election keeps us apart.
  // `on_change` is called after obstacle() has changed. Nothing is read before `begin`.
  ArcLease(Loop& loop, k8s::Client& client, k8s::ObjectKey key, k8s::Namespace own_namespace,
           std::optional<k8s::ObjectKey> elected_by, std::function<void()> on_change,
           const Latch& begin);

  // From now on, holds the Lease while it is free and `leads`, so that a returning ARC waits. No
  // process of this program takes such a holder for ARC.
  void take_when_free(const k8s::HolderIdentity& identity, std::function<bool()> leads);

  // Why ARC's manager is, or may be, at work; "" if it is not.
  const std::string& obstacle() const { return obstacle_; }

  bool forbidden() const { return forbidden_; }  // So nothing is known.
  bool held() const { return held_; }

 private:
  struct Holding {
    k8s::HolderIdentity holder;
    std::string renew_time;
    MonoTime expires;
  };

  Task<> run(Latch begin);
  Task<k8s::ApiResult<std::vector<k8s::Lease>>> read();
  void take_note(const std::vector<k8s::Lease>& leases);
  Task<> take(std::vector<k8s::Lease> leases);
  // Returns when the obstacle would end if nothing were renewed.
  MonoTime judge();
  void set_obstacle(std::string obstacle);

  Loop& loop_;
  k8s::Client& client_;
  k8s::ObjectKey key_;
  k8s::Namespace own_namespace_;
  std::optional<k8s::ObjectKey> elected_by_;
  std::function<void()> on_change_;
  k8s::LeaseBell bell_;
  k8s::HolderIdentity identity_;
  std::function<bool()> leads_;  // Set if the Lease is to be taken.
  MonoTime next_renewal_ = MonoTime::min();
  bool taking_fails_ = false;
  std::map<k8s::ObjectKey, Holding> holdings_;
  std::optional<MonoTime> list_refused_;  // When a list of all namespaces last was.
  std::string obstacle_ = "ARC's Lease has not been read yet";
  bool held_ = false;
  bool forbidden_ = false;
};

}  // namespace autoscaler::scaling
