#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "scaling/engine.h"

namespace autoscaler::server {

// Keyed by outcomes that are named in the code, never by text from a delivery.
using DeliveryCounts = std::map<std::string_view, std::uint64_t>;

// Prometheus' text format.
std::string render_metrics(const DeliveryCounts& deliveries, const scaling::Engine& engine);

}  // namespace autoscaler::server
