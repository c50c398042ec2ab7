#pragma once

#include <optional>
#include <string>

#include "github/types.h"

namespace autoscaler::runners {

// What the lifecycle tells a kind of one of its runners.
struct Standing {
  bool is_registered = false;  // Now, or earlier.
  bool is_busy = false;
  bool is_read = false;  // A list has come since it got a node, or since this term began.
  std::optional<github::JobId> job;  // The one that its autoscaler has on it.
  bool is_spent = false;             // Its one job is over, so it is about to exit.
  bool looks_offline = false;        // Too briefly to be sure.
  bool is_stuck = false;             // It is on a node, and has not started in time.
  bool is_unlisted = false;          // Nothing can tell whether it is busy.
  std::string useless;               // Why it must be replaced, or "".
  // It has exited, perhaps for a failure, and the reason is not yet known.
  bool awaits_verdict = false;

  // These two are for one that has been told to go, or has stopped.
  bool may_delete = false;   // Deleting its pod kills no job.
  bool may_release = false;  // Nothing more needs its pod, so its finalizer may go.

  bool operator==(const Standing&) const = default;
};

}  // namespace autoscaler::runners
