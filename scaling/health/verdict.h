#pragma once

#include <vector>

#include "common/formats/json_text.h"
#include "k8s/object.h"
#include "scaling/health/trouble.h"

namespace autoscaler::scaling {

// What the leader has found of a pool, as it leaves it there for the other replicas and for the
// subcommands. Only the leader hears why a pod was refused, and what a scale set's jobs are.
struct Verdict {
  bool empty() const { return troubles.empty() && waiting == 0; }
  // Whether it is worth no write, though its words may name other pods.
  bool is_like(const Verdict& other) const;

  std::vector<Trouble> troubles;
  int waiting = 0;  // These two are left out for a pool that stores its jobs itself.
  std::vector<WaitingJob> oldest;
};

// Anything that cannot be read gives an empty one.
Verdict decode_verdict(std::string_view annotation);

// An empty one removes the annotation. It applies to any version of the pool with that uid.
json::Text verdict_patch(const k8s::Uid& pool, const Verdict& verdict);

}  // namespace autoscaler::scaling
