#include "server/status/metrics.h"

#include <malloc.h>
#include <prometheus/text_serializer.h>

#include "server/status/metric_family.h"

namespace autoscaler::server {
using prometheus::MetricType;

namespace {

std::size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;  // Small blocks, and those that are mapped one by one.
}

}  // namespace

std::string render_metrics(const DeliveryCounts& deliveries, const scaling::Engine& engine) {
  const scaling::Stats& stats = engine.stats();
  const scaling::Engine::Counts counts = engine.counts();
  std::map<std::string_view, std::uint64_t> watch_ages;
  std::map<std::string_view, std::uint64_t> watches_up;
  for (const k8s::ObjectStore* store : engine.cluster().stores()) {
    if (!store->unavailable()) {
      const std::string_view kind = store->resource().plural;
      watch_ages[kind] = static_cast<std::uint64_t>((engine.clock().now() - store->heard()) / 1s);
      watches_up[kind] = store->listed().is_set() && store->following().is_set() ? 1 : 0;
    }
  }
  return prometheus::TextSerializer().Serialize({
      family(MetricType::Counter, "deliveries_total", "Deliveries answered.", "outcome",
             deliveries),
      family(MetricType::Counter, "writes_total", "Successful writes to the API server.", "kind",
             {{"ledger", stats.ledger_writes},
              {"replicas", stats.replica_writes},
              {"status", stats.status_writes},
              {"places", stats.places_writes},
              {"budget", stats.budget_writes},
              {"event", counts.event_writes}}),
      family(MetricType::Counter, "reverts_total", "Writes of ours that something else undid.", "",
             {{"", counts.reverts}}),
      family(MetricType::Counter, "visibility_cache_total",
             "Look-ups of a repository's runner groups.", "result",
             {{"hit", counts.cache_hits}, {"miss", counts.cache_misses}}),
      family(MetricType::Gauge, "watch_up", "1 while a kind is listed and its watch works.", "kind",
             watches_up),
      family(MetricType::Gauge, "watch_age_seconds",
             "Time since the API server last showed that a kind is current.", "kind", watch_ages),
      family(MetricType::Gauge, "dry_run", "1 if writes are only counted, and not made.", "",
             {{"", engine.settings().dry_run ? 1 : 0}}),
      family(MetricType::Counter, "write_conflicts_total",
             "Writes that met a newer version of the object.", "", {{"", stats.conflicts}}),
      family(MetricType::Counter, "visibility_guesses_total",
             "Jobs routed as if every group were visible, because GitHub gave no answer.", "",
             {{"", stats.visibility_guesses}}),
      family(MetricType::Counter, "overflows_total",
             "Jobs that went to another pool because their own was full.", "",
             {{"", stats.overflows}}),
      family(MetricType::Counter, "failed_polls_total",
             "Polls of a pool's metrics that gave no demand.", "", {{"", stats.failed_polls}}),
      family(MetricType::Gauge, "leader", "1 while this replica leads.", "",
             {{"", engine.authority().leads() ? 1 : 0}}),
      family(MetricType::Gauge, "arc_lease_held",
             "1 while ARC's manager holds its Lease, so that nothing is scaled.", "",
             {{"", engine.authority().arc_is_running() ? 1 : 0}}),
      family(MetricType::Gauge, "pools", "HorizontalRunnerAutoscalers being followed.", "",
             {{"", engine.pools().all().size()}}),
      family(MetricType::Gauge, "heap_bytes", "Memory that is allocated and not yet freed.", "",
             {{"", heap_in_use()}}),
      family(MetricType::Counter, "recovered_deliveries_total",
             "Missed deliveries that were replayed.", "", {{"", stats.recovered_deliveries}}),
      family(MetricType::Gauge, "recovery_backlog", "Missed deliveries that await their replay.",
             "", {{"", engine.recovery_backlog()}}),
      family(MetricType::Gauge, "recovery_lag_seconds",
             "Time since every delivery log was last read and replayed in full.", "",
             {{"", static_cast<std::uint64_t>(engine.recovery_lag() / 1s)}}),
  });
}

std::string render_github_metrics(const github::CallMeter& meter) {
  std::vector families{family(MetricType::Counter, "github_calls_total", "Calls to GitHub.",
                              "result", meter.calls())};
  if (const auto& quota = meter.quota()) {
    // Under ARC's names.
    add_sample(
        families.emplace_back("github_rate_limit", "Calls allowed in an hour.", MetricType::Gauge),
        {}, static_cast<double>(quota->limit));
    add_sample(families.emplace_back("github_rate_limit_remaining", "Calls left in this hour.",
                                     MetricType::Gauge),
               {}, static_cast<double>(quota->remaining));
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace autoscaler::server
