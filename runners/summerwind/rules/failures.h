#pragma once

#include <cstdint>

#include "runners/summerwind/views.h"

// What a runner's end says about its pool.
namespace autoscaler::runners::summerwind {

enum class Ending : std::uint8_t {
  expected,  // It was told to go, or the ledger knows its job.
  used,      // It exited with 0, presumably after a job that no webhook told of.
  unseen,  // It exited with 0, as the image does after any failure, and was never seen to register.
  failed,
  crashed,  // It failed with a job, which is no reason to think that the next will.
};

inline constexpr std::string_view registration_advice =
    "Look in a runner's log for a wrong URL, scope or group, a blocked network, or no Docker";

// `pod` has stopped. It was looked for if GitHub's runners were listed since it started.
Ending ending_of(const Pod& pod, bool had_job, bool was_looked_for);

// The pause before new pods, after so many generations of them have failed in a row.
Duration pause_after(int failed_generations);

}  // namespace autoscaler::runners::summerwind
