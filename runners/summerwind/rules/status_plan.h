#pragma once

#include <cstdint>
#include <vector>

#include "runners/lifecycle/settings.h"
#include "runners/summerwind/rules/pool_plan.h"

// The writes to a pool's own objects that no runner waits for.
namespace autoscaler::runners::summerwind {

struct PoolWrite {
  enum class Type : std::uint8_t { status, size, removal, release };

  Type type = Type::status;
  WorkloadPtr object;
  Counts counts;  // The status, or in `desired`, the size.
};

std::vector<PoolWrite> plan_status(const PoolSnapshot& snapshot, Timestamp now);

}  // namespace autoscaler::runners::summerwind
