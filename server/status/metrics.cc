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
  const Metrics::Labels labels = labels_of(pool.id);
  for (const auto& [state, count] : {std::pair{JobState::running, pool.jobs.running},
                                     {JobState::placed, pool.jobs.waiting},
                                     {JobState::backlog, pool.jobs.backlog}}) {
    Metrics::Labels with_state = labels;
    with_state.emplace_back("state", name_of(state));
    metrics.gauge("jobs", "Jobs that hold a reservation.").add(count, std::move(with_state));
  }
  if (pool.replicas) {
    metrics.gauge("replicas", "The spec.replicas of the pool's target.")
        .add(*pool.replicas, labels);
  }
  metrics.gauge("faults", "What needs attention in the pool.").add(pool.faults.size(), labels);
  metrics.gauge("longest_wait_seconds", "The age of the oldest job that has not started.")
      .add(pool.longest_wait.count(), labels);
}

}  // namespace

Metrics::Labels labels_of(const scaling::PoolId& pool) {
  return {{"namespace", pool.key.ns.str()},
          {"pool", pool.key.name.str()},
          {"kind", std::string(pool.kind.str())}};
}

void collect(scaling::Manager& manager, Metrics& metrics) {
  metrics.counter("writes_total", "Successful writes to the API server.")
      .add_each(manager.writes().successes, "kind");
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

  const std::vector<scaling::PoolReport> pools = manager.pools();
  metrics.gauge("pools", "Pools being followed.").add(pools.size());
  for (const scaling::PoolReport& pool : pools) {
    add_pool(metrics, pool);
  }
  for (const auto& module : manager.modules()) {
    module->collect(metrics);
  }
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
  using prometheus::MetricType;
  std::string text;
  // One at a time, since the library's samples are large.
  for (const Metrics::Family& ours : metrics.families()) {
    std::vector<prometheus::MetricFamily> family{
        {ours.name, ours.help,
         ours.type == Metrics::Type::counter ? MetricType::Counter : MetricType::Gauge}};
    for (const auto& [labels, value] : ours.samples) {
      prometheus::ClientMetric& sample = family.front().metric.emplace_back();
      sample.counter.value = sample.gauge.value = value;
      for (const auto& [name, label] : labels) {
        sample.label.push_back({name, label});
      }
    }
    text += prometheus::TextSerializer().Serialize(family);
  }
  return text;
}

}  // namespace autoscaler::server
