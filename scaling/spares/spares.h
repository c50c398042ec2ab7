#pragma once

#include <map>
#include <memory>

#include "k8s/controller/writer.h"
#include "scaling/rules/pool_id.h"
#include "scaling/rules/tuning.h"
#include "scaling/settings.h"
#include "scaling/spares/spare_plan.h"

namespace autoscaler::scaling {

// Sizes the spare runners of every pool that asks for them. The leader learns, and stores what it
// has learnt on the pool; other processes go by that. Its arguments must outlive it.
class Spares {
 public:
  struct Pool {
    k8s::Resource resource;
    k8s::Uid uid;
    PoolId owner_of_pods;
    Tuning tuning;
    std::string_view experience;  // As it is stored.
    bool is_scaled_here = false;
  };

  Spares(Loop& loop, k8s::Client& client, k8s::Gate& leader_gate, const Settings& settings);
  ~Spares();
  Spares(const Spares&) = delete;
  Spares& operator=(const Spares&) = delete;

  // Only the service calls it. Until then nothing is learnt or written.
  void start();

  // Call it whenever the pool changes, and with nothing once it is gone.
  void put(const PoolId& pool, const std::optional<Pool>& state);

  void on_job_queued(const PoolId& pool);
  void on_job_started(const PoolId& pool, Duration wait);
  void on_runner_ready(const PoolId& owner_of_pods, Duration start_time);

  // Both give nothing for a pool that asks for none.
  int count_for(const PoolId& pool) const;
  std::optional<SparePlan> plan_for(const PoolId& pool) const;

  // Emitted when a job or the time has changed a pool's count.
  Signal<PoolId> changed;

  std::uint64_t writes() const { return writer_.writes(); }

 private:
  struct Entry;

  // Null unless this process learns for the pool.
  Entry* learner(const PoolId& pool);
  void recount(const PoolId& pool);
  Task<> run();
  Task<> store(PoolId pool);

  Loop& loop_;
  k8s::Gate& gate_;
  const Settings& settings_;
  k8s::Writer writer_;
  bool has_started_ = false;
  Latch has_pools_;
  std::map<PoolId, std::unique_ptr<Entry>> pools_;
};

}  // namespace autoscaler::scaling
