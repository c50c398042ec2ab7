#include <prometheus/histogram.h>
#include <prometheus/text_serializer.h>

#include "server/status/metric_family.h"
#include "server/status/metrics.h"

namespace autoscaler::server {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;
using Phase = scaling::Monitor::Phase;

// In seconds. The first ends at a delivery's deadline, and the second at a job's usual limit.
const Buckets store_buckets{0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 8};
const Buckets job_buckets{5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600};

}  // namespace

struct Timings::Impl {
  struct Pool {
    prometheus::Histogram queued{job_buckets};
    prometheus::Histogram running{job_buckets};
  };

  explicit Impl(const scaling::Pools& all) : all_pools(all) {}

  void forget_deleted_pools() {
    std::erase_if(pools,
                  [this](const auto& item) { return all_pools.find(item.first) == nullptr; });
  }

  const scaling::Pools& all_pools;
  prometheus::Histogram stored{store_buckets};
  std::map<k8s::ObjectKey, Pool> pools;  // From their first job on.
};

Timings::Timings(scaling::Engine& engine) : impl_(std::make_unique<Impl>(engine.pools())) {
  engine.monitor().observe([this](const k8s::ObjectKey& key, Phase phase, Duration taken) {
    if (!impl_->pools.contains(key)) {
      impl_->forget_deleted_pools();
    }
    Impl::Pool& pool = impl_->pools[key];
    (phase == Phase::queued ? pool.queued : pool.running)
        .Observe(std::chrono::duration<double>(taken).count());
  });
}

Timings::~Timings() = default;

void Timings::on_stored(std::chrono::duration<double> taken) {
  impl_->stored.Observe(taken.count());
}

std::string Timings::render() const {
  constexpr auto histogram = prometheus::MetricType::Histogram;
  auto stored = family(histogram, "store_duration_seconds",
                       "From a delivery's arrival until its change is stored.");
  auto queued =
      family(histogram, "job_queue_duration_seconds", "From a job's reservation until it starts.");
  auto running =
      family(histogram, "job_run_duration_seconds", "From a job's start until its release.");
  stored.metric.push_back(impl_->stored.Collect());
  impl_->forget_deleted_pools();
  for (const auto& [key, pool] : impl_->pools) {
    queued.metric.emplace_back(pool.queued.Collect()).label = labels_of(key);
    running.metric.emplace_back(pool.running.Collect()).label = labels_of(key);
  }
  return prometheus::TextSerializer().Serialize({stored, queued, running});
}

}  // namespace autoscaler::server
