#include "scaling/rivals.h"

#include <algorithm>

#include "common/async/blocking.h"
#include "k8s/resources.h"
#include "scaling/manager.h"

namespace autoscaler::scaling {
namespace {

Task<k8s::ApiResult<std::set<k8s::Namespace>>> find_namespaces(Operator rival,
                                                               k8s::Client* client) {
  std::set<k8s::Namespace> found;
  const auto listed = co_await client->list(
      k8s::cluster_binding_resource.collection_path({}), [&](json::Value binding) {
        const std::string role = binding["roleRef"]["name"].text();
        const bool is_its_role = std::ranges::any_of(rival.role_names, [&](std::string_view part) {
          return !part.empty() && role.find(part) != std::string::npos;
        });
        for (const json::Value subject :
             is_its_role ? binding["subjects"].items() : std::vector<json::Value>()) {
          found.emplace(subject["namespace"].text());
        }
      });
  if (!listed && !listed.error().is_refusal()) {
    co_return listed.error();
  }
  co_return found;
}

}  // namespace

Presence look_for(Manager& manager, const std::optional<k8s::Rival>& rival) {
  if (!rival) {
    return {};
  }
  k8s::RivalLease lease(manager.loop(), manager.kubernetes(), *rival);
  const auto found = block_on(manager.loop(), lease.check());
  return {lease.held() ? lease.obstacle() : "", !found && found.error().forbidden(),
          lease.ignored()};
}

Result<std::optional<k8s::ObjectKey>> read_lease_flag(const Setting& setting,
                                                      std::string_view usual_name) {
  const std::string_view text = trim(setting.value);
  const auto parts = split(text, '/');
  if (text.empty()) {
    return std::optional(k8s::ObjectKey{.name = k8s::ObjectName(std::string(usual_name))});
  }
  if (parts.size() == 2 && k8s::is_valid_namespace(parts[0]) && k8s::is_valid_name(parts[1])) {
    return std::optional(k8s::ObjectKey{k8s::Namespace(parts[0]), k8s::ObjectName(parts[1])});
  }
  if (text != "none") {
    return setting.blame(
        {"it must be NAMESPACE/NAME or none; omit it to have the Lease looked for"});
  }
  return std::optional<k8s::ObjectKey>();
}

std::vector<k8s::Permission> lease_permissions(const Settings& settings, std::string_view rival,
                                               const k8s::ObjectKey& lease) {
  const auto allow = [&](std::vector<std::string_view> verbs) -> k8s::Permission {
    return k8s::allow(std::move(verbs), k8s::lease_resource, lease.ns).named(lease.name);
  };
  // With the first, a change is noticed at once. A dry run needs it only for `doctor`.
  std::vector permissions{allow({"get", "list", "watch"}).situational()};
  if (!settings.dry_run) {
    permissions.push_back(
        allow({lease.ns.empty() ? "list" : "get"})
            .or_else(
                fmt::format("it may not see that {}'s manager runs, and fight with it", rival)));
  }
  return permissions;
}

Flag lease_flag_for(const Operator& rival, std::string_view group) {
  return {group, rival.lease_flag, "LEASE", "",
          fmt::format("NAMESPACE/NAME of {}'s Lease, or none; else it is looked for", rival.name)};
}

std::optional<k8s::Rival> rival_for(const Settings& settings, const Operator& rival,
                                    const std::optional<k8s::ObjectKey>& lease) {
  if (!lease) {
    return std::nullopt;
  }
  return k8s::Rival{
      .name = rival.name,
      .lease = *lease,
      .own_namespace = settings.own_namespace,
      .usual_namespace = k8s::Namespace(std::string(rival.usual_namespace)),
      .find_namespaces = [rival](k8s::Client* client) { return find_namespaces(rival, client); },
      .watched = settings.namespaces};
}

std::vector<k8s::Permission> operator_permissions(const Settings& settings, const Operator& rival,
                                                  const std::optional<k8s::ObjectKey>& lease) {
  if (!lease) {
    return {};
  }
  std::vector permissions = lease_permissions(settings, rival.name, *lease);
  if (lease->ns.empty()) {
    permissions.push_back(k8s::allow({"list"}, k8s::cluster_binding_resource).situational());
  }
  return permissions;
}

void check_operator(Manager& manager, const Operator& rival,
                    const std::optional<k8s::ObjectKey>& lease, Checkup& checkup) {
  const Presence presence = look_for(manager, rival_for(manager.settings(), rival, lease));
  if (!presence.sign.empty()) {
    checkup.warn(std::string(checkup.check), "its pools are left as they are: " + presence.sign,
                 "scale that Deployment to 0; no job is lost by that");
  }
  for (const k8s::ObjectKey& ignored : presence.ignored) {
    checkup.warn(
        "Lease " + ignored.str(),
        fmt::format("it is ignored, since nothing shows that {} is installed in its namespace",
                    rival.name),
        fmt::format("if it runs there, set --{} {}; if not, delete it", rival.lease_flag,
                    ignored.str()));
  }
}

}  // namespace autoscaler::scaling
