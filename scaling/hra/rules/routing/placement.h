#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "scaling/hra/rules/routing/pool.h"

// Where a running job belongs, going by its runner's name.
namespace autoscaler::scaling::hra {

// What the pods show of a runner's name.
struct Sighting {
  enum class Kind : std::uint8_t {
    unread,        // Pods could not be read.
    none,          // A live read shows no pod of any pool with that name.
    unattributed,  // A pod has the name, but not what would tie it to one of the job's pools.
    in_pool,
  };

  Kind kind = Kind::unread;
  k8s::ObjectKey pool;
};

struct Placement {
  enum class Kind : std::uint8_t {
    hold,       // In `pool`.
    route,      // It may be on our runners, but nothing says whose.
    elsewhere,  // It needs nothing from us, as if it had finished.
    ignore,     // It is probably elsewhere, but a name alone does not prove that.
  };

  Kind kind = Kind::ignore;
  k8s::ObjectKey pool;
  // Whether it would show that the job is over, if no pod had the runner's name later on.
  bool name_is_evidence = false;
  std::string reason;
};

// `home` is the pool that holds the job, if one does. `candidates` are that pool and those that
// match the job's scope and labels.
Placement place_running_job(const github::RunnerName& runner, const Sighting& sighting,
                            const std::optional<k8s::ObjectKey>& home,
                            std::span<const PoolPtr> candidates);

// Whether one of a target's pods could have this name. `pattern` is Target::pod_name_pattern.
bool fits_generated_name(std::string_view pattern, const github::RunnerName& runner);

}  // namespace autoscaler::scaling::hra
