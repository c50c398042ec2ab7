#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "github/hook.h"
#include "k8s/object.h"

namespace autoscaler::scaling {

struct Settings {
  bool keeps_ledger = true;   // The "webhook" controller.
  bool sets_replicas = true;  // The "autoscaler" controller.
  k8s::Namespace watch_namespace;
  std::vector<github::Label> common_labels;
  std::optional<github::EnterpriseSlug> enterprise;  // For payloads that name none.
  Duration group_cache_ttl = 1min;
  Duration default_scale_down_delay = 10min;
  Duration max_job_duration = 6h;
  Duration recovery_interval = 1min;  // Zero turns recovery off.
  std::vector<github::Hook> hooks;
  std::size_t max_waiting_deliveries = 10'000;
};

}  // namespace autoscaler::scaling
