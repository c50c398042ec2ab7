#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "github/types.h"
#include "k8s/object.h"

// How the pools of RunnerBudgets share their caps.
namespace autoscaler::scaling {

// What one pool would use if there were no cap. Each count includes the one before it.
struct Claim {
  // When a job was queued. Its id orders the jobs of one second, since GitHub's ids rise.
  using Wait = std::pair<Timestamp, github::JobId>;

  k8s::ObjectKey pool;
  int running = 0;
  int jobs = 0;    // With those that wait, as far as maxReplicas allows.
  int demand = 0;  // With its minimum, its pull metrics and reservations that are no jobs.
  int held = 0;    // With what its scale-down delay keeps.
  std::vector<Wait> waiting;  // All its jobs that have not started, longest first.

  bool operator==(const Claim&) const = default;
};

// For a pool that hears of no waiting jobs. One idle runner stands for them, or it could never get
// a job while other pools had any.
Claim blind_claim(const k8s::ObjectKey& pool, int busy, int wanted);

// For a pool whose runners stay as they are, so that the others share the rest.
Claim fixed_claim(const k8s::ObjectKey& pool, int runners);

// A pool that is falling back has lost its jobs. The pod that keeps trying counts as one, or the
// pool could never recover while other pools had any.
void add_probe(Claim& claim);

// The most replicas that its budgets allow a pool for now.
struct Ceiling {
  k8s::ObjectName budget;  // The one that holds it back; empty if none does.
  int replicas = 0;

  bool operator==(const Ceiling&) const = default;
};

// The leader stores a pool's ceiling in these annotations.
inline constexpr std::string_view places_annotation = "places";
inline constexpr std::string_view budget_annotation = "budget";
// The names in `annotations` lack k8s::annotation_prefix.
std::optional<Ceiling> stored_ceiling(const k8s::Labels& annotations);

// Such as "the budget team gives it 2 of its 6 places".
std::string describe(const Ceiling& ceiling, int places);

struct Cap {
  k8s::ObjectName budget;
  int concurrent = 0;
  std::vector<std::size_t> claims;  // The positions of its pools' claims.
};

// Each claim's share, in the same order, within every cap that it is under. Running jobs keep their
// places, even beyond a cap. Then, for each further count of a Claim in turn, the next place goes
// to the pool that has the fewest and can take one, and of those to the one whose job has waited
// longest, or else the first by name.
std::vector<Ceiling> share_out(std::span<const Cap> caps, std::span<const Claim> claims);

// How many replicas a pool that has `own` may be given now, while `others` are in use elsewhere
// under `cap`. So one pool is lowered before another is raised.
int ceiling_of(int share, int own, std::int64_t others, std::int64_t cap);

}  // namespace autoscaler::scaling
