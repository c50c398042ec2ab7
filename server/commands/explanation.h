#pragma once

#include <string>

#include "scaling/reports/explanation.h"

namespace autoscaler::server {

std::string as_text(const scaling::Explanation& explanation, Timestamp now);
std::string as_json(const scaling::Explanation& explanation);

}  // namespace autoscaler::server
