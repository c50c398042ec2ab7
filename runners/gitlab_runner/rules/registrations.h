#pragma once

// Which runners a pool should have at GitLab, and the next call towards that.

#include <cstdint>

#include "runners/gitlab_runner/inputs.h"
#include "runners/gitlab_runner/records.h"

namespace autoscaler::runners::gitlab_runner {

// Takes in what can be read now, and retires the runners that no entry wants.
Records settle(Records records, const Pool& pool, const Inputs& inputs, Timestamp now);

// Where two processes have each created a runner for one entry, ours stays, and the stored one must
// not be forgotten.
Records retire_strays(Records ours, const Records& stored, Timestamp now);

// For a pool that is being deleted.
Records retire_all(Records records, Timestamp now);

// What GitLab has said of one managed entry. Losing it only costs a call or two.
struct Attempts {
  // GitLab's 403 can come from a fault of its own, so it takes two.
  static constexpr int refusals_to_believe = 2;

  int refusals = 0;           // Of its runner's token, in a row.
  bool must_replace = false;  // The access token cannot mend the runner.
  // A change that keeps failing must not keep a token from being rotated.
  MonoTime next_change = MonoTime::min();
  MonoTime next_check = MonoTime::min();
};

enum class Call : std::uint8_t {
  create,   // If it has a runner, that is retired afterwards.
  recover,  // Reset its token with the access token.
  update,
  rotate,
  verify,
};

// What its runner needs of the access token, if anything.
std::optional<Call> change_for(const Pool& pool, const Entry& entry, const Records& records,
                               const Attempts& attempts);

// What keeps a runner's token good.
Call check_for(const Registration& runner, Timestamp now);

// At three quarters of its token's life.
std::optional<Timestamp> rotation_time(const Registration& runner);

}  // namespace autoscaler::runners::gitlab_runner
