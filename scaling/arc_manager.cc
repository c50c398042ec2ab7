#include "scaling/arc_manager.h"

#include "common/async/blocking.h"

namespace autoscaler::scaling::arc {

std::vector<k8s::Permission> gate_permissions(const Settings& settings) {
  const auto& lease = settings.arc_lease;
  if (!lease) {
    return {};
  }
  const auto allow = [&](std::vector<std::string_view> verbs) -> k8s::Permission {
    return k8s::allow(std::move(verbs), k8s::lease_resource, lease->ns).named(lease->name);
  };
  // With the first, a change is noticed at once. A dry run needs it only for `doctor`.
  std::vector permissions{allow({"get", "list", "watch"}).situational()};
  if (!settings.dry_run) {
    permissions.push_back(
        allow({lease->ns.empty() ? "list" : "get"})
            .or_else("it may not see that ARC's manager runs, and fight with it"));
  }
  return permissions;
}

Presence look_for_manager(Manager& manager) {
  const Settings& settings = manager.settings();
  if (!settings.arc_lease) {
    return {};
  }
  k8s::RivalLease lease(manager.loop(), manager.kubernetes(),
                        {name, *settings.arc_lease, settings.own_namespace});
  const auto found = block_on(manager.loop(), lease.check());
  return {lease.held() ? lease.obstacle() : "", !found && found.error().forbidden()};
}

}  // namespace autoscaler::scaling::arc
