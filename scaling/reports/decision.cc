#include "scaling/reports/decision.h"

#include "common/log.h"

namespace autoscaler::scaling {

std::string Decision::summary() const {
  return refusals.empty() ? reason
                          : fmt::format("{}; the nearest is {}: {}", reason,
                                        refusals.front().pool.str(), refusals.front().reason);
}

void log_decision(const github::DeliveryId& delivery, std::string_view action,
                  const github::Job& job, const Decision& decision) {
  log::write(decision.outcome == Outcome::unavailable ? log::Level::warn : log::Level::info,
             name_of(decision.outcome),
             {{"delivery", delivery.str()},
              {"action", action},
              {"job", job.display_name()},
              {"pool", decision.pool ? decision.pool->str() : "none"},
              {"reason", decision.summary()}});
}

void log_correction(std::string_view what, std::string_view job, const k8s::ObjectKey& pool,
                    std::string_view reason) {
  log::info(what, {{"job", job}, {"pool", pool.str()}, {"reason", reason}});
}

}  // namespace autoscaler::scaling
