#pragma once

#include "runners/lifecycle/lifecycle.h"
#include "runners/scale_set/controllers/listeners.h"
#include "runners/scale_set/controllers/notes.h"
#include "runners/scale_set/controllers/rival_watch.h"
#include "runners/scale_set/rules/runner_plan.h"

namespace autoscaler::runners::scale_set {

// Joins the objects, the listeners' news and each runner's standing in the notes, and says whose
// have changed.
class Tracker {
 public:
  // All of these must outlive it.
  struct Parts {
    scaling::Manager& manager;
    Inventory& inventory;
    Notes& notes;
    Connections& connections;
    Listeners& listeners;
    RivalWatch& rivals;
    Lifecycle& lifecycle;
  };

  Tracker(Parts parts, k8s::Gate& gate);

  // Whether this replica may act, on lists that were read since it last could not.
  bool ready() const { return ready_ && gate_.is_open(); }
  // The same in a namespace where ARC is not at work.
  bool may_act_in(const k8s::Namespace& ns) const;
  // The same for a set, once GitHub has shown that no other controller listens to it, or has
  // failed.
  bool is_in_charge_of(const Set& set) const;

  // These are emitted for everything when it becomes ready, and for each change from then on.
  Signal<k8s::ObjectKey> set_changed;
  Signal<k8s::ObjectKey> revision_changed;
  Signal<k8s::ObjectKey> runner_changed;

  RunnerSnapshot snapshot(const k8s::ObjectKey& runner);
  std::vector<Member> members_of(const Set& set) const;
  // What new runners are made from.
  Version version_of(const Set& set) const;

  void order(const k8s::ObjectKey& runner, const Set& set, RevisionPtr parent);
  void dismiss(const k8s::ObjectKey& runner, std::string reason);
  void forget(const k8s::ObjectKey& runner);
  // Call it after changing a runner's note.
  void review(const k8s::ObjectKey& runner);

  // Null if there is none. The pointer does not last across a wait.
  RunnerNote* find(const k8s::ObjectKey& runner) const;

 private:
  Task<> begin_term();
  void review_all();
  void on_set_change(const k8s::ObjectKey& key);
  void pass_credentials_on(const Set& set, SetNote& note);
  void on_session_end(const k8s::ObjectKey& set);
  void on_revision_change(const k8s::ObjectKey& key);
  void on_job(const Set& set, const github::JobMessage& job);
  bool has_stored(const Set& set, const github::JobMessage& job) const;
  void place(const Runner& runner, RunnerNote& note);
  void describe(const k8s::ObjectKey& key);
  void on_room_freed(SetNote& set);

  Parts parts_;
  Loop& loop_;
  const k8s::Gate& gate_;
  bool ready_ = false;
  std::map<k8s::ObjectKey, std::pair<k8s::Uid, bool>> revisions_seen_;  // And whether deleted.
};

}  // namespace autoscaler::runners::scale_set
