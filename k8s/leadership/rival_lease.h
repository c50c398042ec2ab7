#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "k8s/leadership/leadership.h"

namespace autoscaler::k8s {

// Another program whose controllers would fight ours.
struct Rival {
  std::string_view name;  // For people. It refers to a constant.
  // The Lease that its manager holds while it runs. With no namespace, it is looked for. A tenant
  // can make one too, so it then counts only in the next three.
  ObjectKey lease;
  Namespace own_namespace;
  Namespace usual_namespace;
  // Where its cluster-scoped objects say that it is installed.
  std::function<Task<ApiResult<std::set<Namespace>>>(Client*)> find_namespaces;
  // Elsewhere the rival may serve others, so its Lease is never taken there.
  NamespaceSet watched;
};

// Tells from a rival's Lease whether it is at work. `client` must outlive it.
class RivalLease {
 public:
  // `elected_by` is our own election's Lease. If that is the rival's, the election keeps us apart.
  RivalLease(Loop& loop, Client& client, Rival rival, std::optional<ObjectKey> elected_by = {});

  // Reads the Lease and judges it, once. Returns the Leases that count.
  Task<ApiResult<std::vector<Lease>>> check();

  // Does that from now on.
  void start();

  // From now on, the leader holds the Lease while it is free. No process of this program takes such
  // a holder for the rival.
  void take_when_free(const Leadership& leadership) { taker_ = &leadership; }

  const Rival& rival() const { return rival_; }

  // Why the rival is, or may be, at work; "" if it is not.
  const std::string& obstacle() const { return obstacle_; }
  bool held() const { return held_; }

  // Those of its name that do not count.
  const std::set<ObjectKey>& ignored() const { return ignored_; }
  // Whether a process of this program holds it, to keep the rival out.
  static bool is_ours(const Lease& lease);

  // Emitted after obstacle() has changed.
  Signal<> changed;

 private:
  struct Holding {
    HolderIdentity holder;
    std::string renew_time;
    MonoTime expires;
  };

  Task<StepResult> step();
  Task<ApiResult<std::vector<Lease>>> read();
  Task<ApiResult<std::vector<Lease>>> keep_credible(std::vector<Lease> leases);
  bool is_held(const Lease& lease) const;
  ObjectKey local_key() const;
  bool watch_has_caught_up_with(const std::vector<Lease>& leases) const;
  void take_note(const std::vector<Lease>& leases);
  Task<> take(std::vector<Lease> leases);
  void judge();
  void set_obstacle(std::string obstacle);

  Loop& loop_;
  Client& client_;
  Rival rival_;
  std::optional<ObjectKey> elected_by_;
  Store<Object> watch_;
  const Leadership* taker_ = nullptr;
  MonoTime next_renewal_ = MonoTime::min();
  bool taking_fails_ = false;
  std::optional<int> failing_status_;
  std::map<ObjectKey, Holding> holdings_;
  std::optional<MonoTime> list_refused_;  // When a list of all namespaces last was.
  std::set<Namespace> credible_;
  std::set<ObjectKey> ignored_;
  MonoTime next_search_ = MonoTime::min();
  std::string obstacle_;
  MonoTime obstacle_ends_ = MonoTime::max();  // If nothing is renewed.
  bool held_ = false;
  Controller controller_;
};

}  // namespace autoscaler::k8s
