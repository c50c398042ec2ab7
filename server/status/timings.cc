#include "server/status/timings.h"

#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "server/status/metrics.h"

namespace autoscaler::server {
namespace {

using scaling::PoolId;
using Buckets = prometheus::Histogram::BucketBoundaries;

// In seconds. The first ends at a delivery's deadline, and the second at a job's usual limit.
const Buckets store_buckets{0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 8};
const Buckets job_buckets{5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600};

prometheus::MetricFamily family(std::string_view name, std::string help) {
  return {std::string(scaling::Metrics::prefix).append(name), std::move(help),
          prometheus::MetricType::Histogram};
}

prometheus::ClientMetric sample_of(const prometheus::Histogram& histogram, const PoolId& pool) {
  prometheus::ClientMetric sample = histogram.Collect();
  for (const auto& [name, value] : scaling::labels_of(pool)) {
    sample.label.push_back({name, value});
  }
  return sample;
}

}  // namespace

struct Timings::Impl {
  struct Pool {
    prometheus::Histogram queued{job_buckets};
    prometheus::Histogram running{job_buckets};
  };

  prometheus::Histogram stored{store_buckets};
  std::map<PoolId, Pool> pools;  // From their first job on.
};

Timings::Timings(scaling::Manager& manager) : impl_(std::make_unique<Impl>()) {
  manager.job_timed.subscribe([this](const scaling::JobTime& time) {
    Impl::Pool& pool = impl_->pools[time.pool];
    (time.state == scaling::JobState::running ? pool.running : pool.queued)
        .Observe(std::chrono::duration<double>(time.taken).count());
  });
  manager.pool_deleted.subscribe([this](const PoolId& id) { impl_->pools.erase(id); });
}

Timings::~Timings() = default;

void Timings::on_stored(std::chrono::duration<double> taken) {
  impl_->stored.Observe(taken.count());
}

std::string Timings::render() const {
  auto stored =
      family("store_duration_seconds", "From a delivery's arrival until its change is stored.");
  auto queued = family("job_queue_duration_seconds", "From a job's creation until it starts.");
  auto running = family("job_run_duration_seconds", "From a job's start until its end.");
  stored.metric.push_back(impl_->stored.Collect());
  for (const auto& [id, pool] : impl_->pools) {
    queued.metric.push_back(sample_of(pool.queued, id));
    running.metric.push_back(sample_of(pool.running, id));
  }
  return prometheus::TextSerializer().Serialize({stored, queued, running});
}

}  // namespace autoscaler::server
