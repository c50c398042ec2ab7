#include <prometheus/text_serializer.h>

#include "server/status/metric_family.h"
#include "server/status/metrics.h"

namespace autoscaler::server {

std::string render_runner_metrics(const runners::Engine& engine) {
  using prometheus::MetricType;
  const runners::Engine::Report report = engine.report();
  auto runners = family(MetricType::Gauge, "runners", "A pool's runners, as the leader sees them.");
  for (const auto& [pool, tally] : report.runners) {
    for (const auto& [state, count] : tally) {
      add_sample(runners,
                 {{"namespace", pool.key.ns.str()},
                  {"kind", to_lower(name_of(pool.kind))},
                  {"name", pool.key.name.str()},
                  {"state", std::string(state)}},
                 static_cast<double>(count));
    }
  }
  return prometheus::TextSerializer().Serialize({
      std::move(runners),
      family(MetricType::Gauge, "managing_runners",
             "1 while this replica makes and removes runners.", "",
             {{"", report.managing ? 1 : 0}}),
      family(MetricType::Counter, "runner_events_total", "What happened to runners.", "reason",
             report.events),
      family(MetricType::Counter, "runner_writes_total",
             "Successful writes to runners' objects, Events aside.", "", {{"", report.writes}}),
  });
}

}  // namespace autoscaler::server
