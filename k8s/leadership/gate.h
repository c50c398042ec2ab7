#pragma once

#include <functional>
#include <string>

#include "k8s/leadership/leadership.h"
#include "k8s/leadership/rival_lease.h"

namespace autoscaler::k8s {

// Whether a group of controllers may write: while this replica leads, and no rival that would fight
// them is at work. Its arguments must outlive it.
class Gate {
 public:
  Gate(Loop& loop, Leadership& leadership, RivalLease* rival = nullptr);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() = default;

  bool is_open() const { return leadership_.leads() && rival_obstacle().empty(); }

  // Why the rival keeps it closed, or "". Until its Lease has been read, that is not for certain.
  std::string_view rival_obstacle() const {
    return rival_ != nullptr ? rival_->obstacle() : std::string_view();
  }
  bool rival_is_running() const { return rival_ != nullptr && rival_->held(); }

  // From now on the leader holds the rival's Lease while it is free, so that a rival that returns
  // waits.
  void keep_rival_out();

  // It rises whenever others may have had their turn to write.
  int term() const { return term_; }

  // Emitted at each new term.
  Signal<> changed;

  // Starts a task each time that the gate opens, and cancels it when the gate closes.
  void run_while_open(std::function<Task<>()> make_task);

  // Every write that needs the gate goes through one of these.
  Task<ApiResult<>> write(Leadership::Write send);
  Task<ApiResult<>> patch(ObjectStore* store, ObjectKey key, std::string patch,
                          Part part = Part::object);

 private:
  Loop& loop_;
  Leadership& leadership_;
  RivalLease* rival_;
  int term_ = 0;
};

}  // namespace autoscaler::k8s
