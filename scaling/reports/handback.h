#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scaling/rules/pool_id.h"

namespace autoscaler::scaling {

// What `handback` has done.
struct Handback {
  struct Pool {
    PoolId id;
    std::int64_t reservations = 0;  // Those that it keeps.
    bool changed = false;
    std::string error;
  };

  // Any other object that needed a change.
  struct Object {
    std::string name;
    std::string error;
    std::string advice;  // What is left to do. With neither, it is done.
  };

  std::vector<Pool> pools;
  std::vector<Object> runners;
};

}  // namespace autoscaler::scaling
