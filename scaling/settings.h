#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/time_zone.h"
#include "github/config.h"
#include "github/webhooks/hook.h"
#include "scaling/rules/controller_name.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::scaling {

// What the service and the modules share. A module keeps the rest of its own.
struct Settings {
  bool runs(const ControllerName& controller) const { return controllers.contains(controller); }
  bool takes_deliveries() const { return runs(webhook_controller); }
  // On its own, the webhook controller reads none, like the server of ARC's that it replaces.
  bool reads_secrets() const { return controllers != std::set{webhook_controller}; }

  std::set<ControllerName> controllers;
  bool dry_run = false;  // Changes stay in memory, and no Lease has a say.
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
};

}  // namespace autoscaler::scaling
