#pragma once

#include <cstdint>
#include <map>

#include "scaling/budgets/budgets.h"
#include "scaling/hra/autoscaler/metric_poller.h"
#include "scaling/hra/autoscaler/places_writer.h"
#include "scaling/hra/autoscaler/status_writer.h"
#include "scaling/hra/rules/replicas.h"
#include "scaling/reports/journal.h"

namespace autoscaler::scaling::hra {

// Their name among the WriteCounts.
inline constexpr std::string_view replica_writes = "replicas";

// Keeps each target's replicas at what its HRA asks for and its budget allows, whatever changed any
// of them.
class ReplicaController {
 public:
  // All of these must outlive it.
  struct Parts {
    Cluster& cluster;
    Pools& pools;
    k8s::Gate& gate;
    MetricPoller& metrics;
    Budgets& budgets;
    Churn& churn;
    StatusWriter& statuses;
    PlacesWriter& places;
    const Settings& settings;
    Journal& journal;
    WriteCounts& writes;
  };

  ReplicaController(Loop& loop, Parts parts);

  bool idle() const { return controller_.idle(); }

  struct Scaling {
    std::optional<int> from;
    int to = 0;
    std::string reason;
    // Set if this only undid another's change: their name, or "" if they removed the field.
    std::optional<std::string> reverted_by;
  };
  // Emitted for each change that this process makes to a target's replicas.
  Signal<Hra, Scaling> scaled;

  // Why the pool has its count; "" if this process does not set it.
  std::string reason(const k8s::ObjectKey& pool) const;

  // Why the last write to the pool's target failed, or "".
  std::string problem(const k8s::ObjectKey& pool) const { return controller_.problem(pool); }

 private:
  // What we last saw or made of a pool. Only the pool's own step changes or removes it.
  struct Memory {
    int term = -1;
    std::int64_t target_generation = -1;
    MonoTime target_changed_by_others;
    std::optional<int> replicas;  // The target's, when it last had what we wanted.
    std::string reason;
    std::optional<MonoTime> fall_due;  // Set while the write of a fall is put off.
  };

  Task<k8s::StepResult> step(k8s::ObjectKey key);
  void tell_budgets(const k8s::ObjectKey& key);
  Memory& remember(const PoolState& state, const Target& target);
  bool may_gather(const Memory& memory, const Target& target) const;
  ReplicaPlan plan_for(const PoolState& state, const Target& target,
                       const Influences& influences) const;
  Task<k8s::ApiResult<>> write_target(std::shared_ptr<const Hra> hra,
                                      std::shared_ptr<const Target> target, ReplicaPlan plan);

  void report(const Hra& hra, const Target& before, const ReplicaPlan& plan);

  Loop& loop_;
  Parts parts_;
  k8s::Controller controller_;
  std::map<k8s::ObjectKey, Memory> memory_;
};

}  // namespace autoscaler::scaling::hra
