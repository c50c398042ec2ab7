#pragma once

#include <string>

#include "github/call_meter.h"
#include "scaling/health/monitor.h"
#include "scaling/manager.h"

namespace autoscaler::server {

// Those of the process, of every pool and of every module.
void collect(scaling::Manager& manager, const scaling::HealthMonitor& health,
             scaling::Metrics& metrics);
void collect(const github::CallMeter& meter, scaling::Metrics& metrics);

// In Prometheus' text format.
std::string render(const scaling::Metrics& metrics);

}  // namespace autoscaler::server
