#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/time_zone.h"
#include "github/config.h"
#include "github/webhooks/hook.h"
#include "k8s/namespace_set.h"
#include "scaling/rules/controller_name.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::scaling {

// What the service and the modules share. A module keeps the rest of its own.
struct Settings {
  bool runs(const ControllerName& controller) const { return controllers.contains(controller); }
  bool takes_deliveries() const { return runs(webhook_controller); }
  // On its own, the webhook controller reads none, like the server of ARC's that it replaces.
  bool reads_secrets() const { return controllers != std::set{webhook_controller}; }

  // Whether someone has said which namespaces may register runners with the service's credentials.
  bool lends_credentials() const { return tenancy.is_enforced() || !namespaces.is_all(); }

  std::set<ControllerName> controllers;
  bool dry_run = false;  // Changes stay in memory, and no Lease has a say.
  bool emits_events = false;
  bool metrics_by_repository = false;
  k8s::NamespaceSet namespaces;
  std::vector<github::Label> common_labels;
  std::optional<github::EnterpriseSlug> enterprise;  // For payloads that name none.
  Duration group_cache_ttl = 1min;
  Duration default_scale_down_delay = 10min;
  Duration max_job_duration = 6h;
  Duration fallback_after = 3min;     // Zero turns it off.
  Duration recovery_interval = 1min;  // Zero turns recovery off.
  std::vector<github::Hook> hooks;
  std::size_t max_waiting_deliveries = 10'000;
  Duration sync_period = 1min;
  TimeZone time_zone;  // For HRAs that name none.
  Tenancy tenancy;
  github::Site github_site;

  k8s::Namespace own_namespace;
  k8s::HolderIdentity identity;
  // With no namespace, the first is in our own, and the second is looked for.
  std::optional<k8s::ObjectKey> leader_lease;  // Absent when every replica leads.
  std::optional<k8s::ObjectKey> arc_lease;
};

// The chart has the same words.
inline constexpr std::string_view credentials_not_lent =
    "any namespace could register runners with the service's GitHub credentials; choose who may "
    "with --allow-scope NAMESPACE=SCOPE or --watch-namespace NAMESPACE, or let all with "
    "--allow-scope='*=*'";

}  // namespace autoscaler::scaling
