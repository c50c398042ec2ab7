#pragma once

#include <deque>
#include <memory>

#include "common/async/loop.h"
#include "common/async/signal.h"

namespace autoscaler::scaling::hra {

// Tells whether the pools' counts, all together, change so fast that the writes which no job waits
// for should gather. The loop must outlive it.
class Churn {
 public:
  explicit Churn(Loop& loop) : loop_(loop) {}

  // Some pool needs another count than before.
  void record();

  bool is_high() const { return recheck_ != nullptr; }

  // How long it takes to notice a load; zero once it is ignored.
  Duration onset() const;

  // For a shutdown: nothing gathers from then on.
  void ignore();

  // Emitted when what has gathered should be written.
  Signal<> eased;

 private:
  bool is_fast() const;
  void reassess();

  Loop& loop_;
  std::deque<MonoTime> last_changes_;
  std::unique_ptr<Timer> recheck_;
  bool is_ignored_ = false;
};

}  // namespace autoscaler::scaling::hra
