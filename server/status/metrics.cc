#include "server/status/metrics.h"

#include <malloc.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "common/log.h"

namespace autoscaler::server {
namespace {

using scaling::JobState;
using scaling::Metrics;

std::size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;  // Small blocks, and those that are mapped one by one.
}

// A kind may have several watches, and is as good as the worst.
void add_watches(Metrics& metrics, const k8s::Client& client, MonoTime now) {
  Metrics::Tally up;
  Metrics::Tally ages;
  for (const k8s::Reflector* watch : client.watches()) {
    if (!watch->unavailable()) {
      const std::string_view kind = watch->resource().plural;
      const bool works = watch->listed().is_set() && watch->following().is_set();
      up.try_emplace(kind, 1).first->second &= works ? 1U : 0U;
      ages[kind] = std::max(ages[kind], static_cast<std::uint64_t>((now - watch->heard()) / 1s));
    }
  }
  metrics.gauge("watch_up", "1 while a kind is listed and its watches work.").add_each(up, "kind");
  metrics
      .gauge("watch_age_seconds", "Time since the API server last showed that a kind is current.")
      .add_each(ages, "kind");
}

void add_pool(Metrics& metrics, const scaling::PoolReport& pool) {
  const Metrics::Labels labels = scaling::labels_of(pool.id);
  for (const auto& [state, count] : {std::pair{JobState::running, pool.jobs.running},
                                     {JobState::placed, pool.jobs.waiting},
                                     {JobState::backlog, pool.jobs.backlog}}) {
    Metrics::Labels with_state = labels;
    with_state.emplace_back("state", name_of(state));
    metrics.gauge("jobs", "Jobs that hold a reservation.").add(count, with_state);
  }
  if (pool.replicas) {
    metrics.gauge("replicas", "The spec.replicas of the pool's target.")
        .add(*pool.replicas, labels);
  }
  metrics.gauge("faults", "What needs attention in the pool.").add(pool.troubles.size(), labels);
  Metrics::Tally causes;
  for (const scaling::Trouble& trouble : pool.troubles) {
    ++causes[name_of(trouble.cause)];
  }
  metrics.gauge("troubles", "The same by their cause, for as long as they last.")
      .add_each(causes, "cause", labels);
  metrics.gauge("longest_wait_seconds", "The age of the oldest job that has not started.")
      .add(pool.longest_wait.count(), labels);
  if (const auto& plan = pool.spares) {
    metrics.gauge("spare_runners", "Idle runners that a pool asks for, so that jobs start at once.")
        .add(plan->spares, labels);
  }
}

void add_pools(Metrics& metrics, const std::vector<scaling::PoolReport>& pools) {
  metrics.gauge("pools", "Pools being followed.").add(pools.size());
  for (const scaling::PoolReport& pool : pools) {
    add_pool(metrics, pool);
  }
}

// Writes a family a few samples at a time, since the library's are large.
class Batches {
 public:
  Batches(const Metrics::Family& ours, std::string& text) : text_(text) {
    using prometheus::MetricType;
    constexpr std::array types{MetricType::Counter, MetricType::Gauge, MetricType::Histogram};
    family_.push_back({ours.name, ours.help, types.at(static_cast<std::size_t>(ours.type))});
    head_ = prometheus::TextSerializer().Serialize(family_);
    text_ += head_;
  }

  prometheus::ClientMetric& add(const Metrics::Family::SharedLabels& labels) {
    constexpr std::size_t batch_size = 64;
    if (family_.front().metric.size() == batch_size) {
      flush();
    }
    prometheus::ClientMetric& sample = family_.front().metric.emplace_back();
    for (const auto* label : labels) {
      sample.label.push_back({label->first, label->second});
    }
    return sample;
  }

  void flush() {
    text_.append(prometheus::TextSerializer().Serialize(family_), head_.size());
    family_.front().metric.clear();
  }

 private:
  std::string& text_;
  std::vector<prometheus::MetricFamily> family_;
  std::string head_;  // Its HELP and TYPE, which the library repeats.
};

}  // namespace

void collect(scaling::Manager& manager, const scaling::HealthMonitor& health, Metrics& metrics) {
  auto& writes = metrics.counter("writes_total", "Successful writes to the API server.");
  writes.add_each(manager.writes().successes, "kind");
  writes.add(manager.spares().writes(), {{"kind", "experience"}});
  metrics.counter("write_conflicts_total", "Writes that met a newer version of the object.")
      .add(manager.writes().conflicts);
  add_watches(metrics, manager.kubernetes(), manager.loop().now());
  metrics.gauge("dry_run", "1 if writes are only counted, and not made.")
      .add(manager.settings().dry_run);
  metrics.counter("log_lines_dropped_total", "Lines that the log's reader did not take.")
      .add(log::dropped_lines());
  metrics.gauge("leader", "1 while this replica leads.").add(manager.leadership().leads());
  // Before the reports, which take memory of their own.
  metrics.gauge("heap_bytes", "Memory that is allocated and not yet freed.").add(heap_in_use());

  add_pools(metrics, health.pools());
  for (const auto& module : manager.modules()) {
    module->collect(metrics);
  }
  manager.collect_budgets(metrics);
  health.collect(metrics);
}

void collect(const github::CallMeter& meter, Metrics& metrics) {
  metrics.counter("github_calls_total", "Calls to GitHub.").add_each(meter.calls(), "result");
  if (const auto& quota = meter.quota()) {
    metrics.foreign_gauge("github_rate_limit", "Calls allowed in an hour.").add(quota->limit);
    metrics.foreign_gauge("github_rate_limit_remaining", "Calls left in this hour.")
        .add(quota->remaining);
  }
}

std::string render(const Metrics& metrics) {
  std::string text;
  for (const Metrics::Family& ours : metrics.families()) {
    Batches batches(ours, text);
    for (const auto& [labels, value] : ours.samples) {
      prometheus::ClientMetric& sample = batches.add(labels);
      sample.counter.value = sample.gauge.value = value;
    }
    for (const auto& [labels, histogram] : ours.histograms) {
      auto& sample = batches.add(labels).histogram;
      sample = {histogram.counts.back(), histogram.sum};
      for (std::size_t i = 0; i < histogram.bounds.size(); ++i) {
        sample.bucket.push_back({histogram.counts[i], histogram.bounds[i]});
      }
    }
    batches.flush();
  }
  return text;
}

}  // namespace autoscaler::server
