#pragma once

#include "runners/scale_set/controllers/listener.h"

namespace autoscaler::runners::scale_set {

// Every set's listener. Its arguments must outlive it.
class Listeners : public Listener::Audience {
 public:
  Listeners(scaling::Manager& manager, Inventory& inventory, Connections& connections,
            k8s::Writer& writer)
      : record_writes_(manager.loop(), max_record_writes),
        parts_{manager, inventory, connections, writer, *this, record_writes_} {}

  void direct(Listener::Goal goal, const SetPtr& set);
  // Call it again once its hearing has changed, and it is dropped.
  void rest(const k8s::ObjectKey& set);
  void rest_all();
  void limit_capacity(const k8s::ObjectKey& set, std::optional<int> jobs) {
    listeners_.at(set).limit_capacity(jobs);
  }

  // Closes every session for good, and waits a moment for that.
  Task<> wind_down();

  // Null for a set that has no listener at work.
  const Hearing* hearing(const k8s::ObjectKey& set) const;

 private:
  // Every set notes its session as a term begins, and each write at once leaves a connection open.
  static constexpr int max_record_writes = 4;

  Semaphore record_writes_;
  Listener::Parts parts_;
  std::map<k8s::ObjectKey, Listener> listeners_;
  MonoTime next_start_ = MonoTime::min();
  bool has_wound_down_ = false;
};

}  // namespace autoscaler::runners::scale_set
