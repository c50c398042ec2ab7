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
  return {{"troubles", troubles_json(pool.troubles)},
          {"runners", runners},
          {"waitingJobs", jobs_json(pool.waiting_jobs)}};
}

}  // namespace autoscaler::scaling
