#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "common/time_zone.h"
#include "github/config.h"
#include "github/webhooks/hook.h"
#include "k8s/leadership/lease.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::scaling {

struct Settings {
  bool keeps_ledger = true;   // The "webhook" controller.
  bool sets_replicas = true;  // The "autoscaler" controller.
  bool dry_run = false;       // Changes stay in memory, and no Lease has a say.
  bool emits_events = false;
  k8s::Namespace watch_namespace;
  std::vector<github::Label> common_labels;
  std::optional<github::EnterpriseSlug> enterprise;  // For payloads that name none.
  Duration group_cache_ttl = 1min;
  Duration default_scale_down_delay = 10min;
  Duration max_job_duration = 6h;
  Duration recovery_interval = 1min;  // Zero turns recovery off.
  std::vector<github::Hook> hooks;
  std::size_t max_waiting_deliveries = 10'000;
  Duration sync_period = 1min;
  TimeZone time_zone;  // For HRAs that name none.
  std::vector<ScopeGrant> scope_grants;
  github::Site github_site;

  k8s::Namespace own_namespace;
  k8s::HolderIdentity identity;
  // With no namespace, the first is in our own, and the second in any that we may list.
  std::optional<k8s::ObjectKey> leader_lease;  // Absent when every replica leads.
  std::optional<k8s::ObjectKey> arc_lease;

  bool makes_runners = false;  // The "runners" controller.
};

}  // namespace autoscaler::scaling
