#include "runners/lifecycle/metrics.h"

namespace autoscaler::runners {
namespace {

std::string_view state_of(const Member& member) {
  if (member.is_leaving || member.has_stopped) {
    return "leaving";
  }
  if (member.stage < Member::Stage::started) {
    return "pending";
  }
  return member.stage == Member::Stage::started ? "registering" : "registered";
}

scaling::Metrics::Family& runners_in(scaling::Metrics& metrics) {
  return metrics.gauge("runners", "A pool's runners, as the leader sees them.");
}

}  // namespace

void count_runners(scaling::Metrics& metrics, const PoolId& pool, std::span<const Member> members) {
  scaling::Metrics::Tally tally{
      {"pending", 0}, {"registering", 0}, {"registered", 0}, {"leaving", 0}};
  for (const Member& member : members) {
    ++tally[state_of(member)];
  }
  runners_in(metrics).add_each(tally, "state",
                               {{"namespace", pool.key.ns.str()},
                                {"kind", to_lower(pool.kind.str())},
                                {"name", pool.key.name.str()}});
}

void collect_shared(scaling::Metrics& metrics, const EventRecorder& events,
                    const k8s::Writer& writer) {
  runners_in(metrics);
  for (const auto& [reason, count] : events.counts()) {
    metrics.counter("runner_events_total", "What happened to runners.")
        .add_up(count, {{"reason", std::string(reason)}});
  }
  metrics.counter("runner_writes_total", "Successful writes to runners' objects, Events aside.")
      .add_up(writer.writes());
}

}  // namespace autoscaler::runners
