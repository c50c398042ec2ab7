#include "scaling/health/health_json.h"

#include "common/text.h"

namespace autoscaler::scaling {

json::Array troubles_json(std::span<const Trouble> troubles) {
  json::Array all;
  for (const Trouble& each : troubles) {
    all.emplace_back(
        json::Object{{"cause", name_of(each.cause)}, {"message", each.message}, {"fix", each.fix}});
  }
  return all;
}

json::Array jobs_json(std::span<const WaitingJob> jobs) {
  json::Array all;
  for (const WaitingJob& each : jobs) {
    all.emplace_back(
        json::Object{{"job", printable(each.name)}, {"since", format_timestamp(each.since)}});
  }
  return all;
}

json::Object health_fields(const PoolReport& pool) {
  json::Text runners;
  if (const auto& counts = pool.runners) {
    runners = json::Object{
        {"starting", counts->starting}, {"idle", counts->idle}, {"busy", counts->busy}};
  }
  json::Text spares;
  if (const auto& plan = pool.spares) {
    const auto percent = [](std::optional<double> share) {
      return share ? json::Text(json::Document::parse(fmt::format("{:.1f}", 100 * *share))->root())
                   : json::Text();
    };
    spares = json::Object{{"count", plan->spares},
                          {"percentAsked", percent(plan->share_asked)},
                          {"percentReached", percent(plan->share_reached)},
                          {"reason", plan->reason}};
  }
  return {{"troubles", troubles_json(pool.troubles)},
          {"spares", spares},
          {"runners", runners},
          {"waitingJobs", jobs_json(pool.waiting_jobs)}};
}

}  // namespace autoscaler::scaling
