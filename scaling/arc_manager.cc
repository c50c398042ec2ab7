#include "scaling/arc_manager.h"

#include "common/async/blocking.h"

namespace autoscaler::scaling::arc {

namespace {

constexpr std::array telling_kinds{k8s::mutating_webhook_resource, k8s::validating_webhook_resource,
                                   k8s::cluster_binding_resource};

// Its admission webhooks name their Service, and the bindings of its chart their accounts.
void add_namespaces(json::Value object, std::set<k8s::Namespace>& into) {
  for (const json::Value webhook : object["webhooks"].items()) {
    if (is_its_webhook(webhook)) {
      into.emplace(webhook["clientConfig"]["service"]["namespace"].text());
    }
  }
  if (const std::string role = object["roleRef"]["name"].text();
      role.find("actions-runner-controller") != std::string::npos && role.ends_with("-manager")) {
    for (const json::Value subject : object["subjects"].items()) {
      into.emplace(subject["namespace"].text());
    }
  }
}

Task<k8s::ApiResult<std::set<k8s::Namespace>>> find_namespaces(k8s::Client* client) {
  std::set<k8s::Namespace> found;
  for (const k8s::Resource& resource : telling_kinds) {
    const auto listed = co_await client->list(
        resource.collection_path({}), [&](json::Value object) { add_namespaces(object, found); });
    if (!listed && !listed.error().is_refusal()) {
      co_return listed.error();
    }
  }
  co_return found;
}

std::optional<k8s::Rival> rival_under(const Settings& settings) {
  if (!settings.arc_lease) {
    return std::nullopt;
  }
  return k8s::Rival{.name = name,
                    .lease = *settings.arc_lease,
                    .own_namespace = settings.own_namespace,
                    .usual_namespace = k8s::Namespace("actions-runner-system"),
                    .find_namespaces = find_namespaces,
                    .watched = settings.namespaces};
}

}  // namespace

bool is_its_webhook(json::Value webhook) {
  return webhook["name"].text().ends_with("actions.summerwind.dev");
}

k8s::Gate& gate(Manager& manager) {
  return manager.gate_against(rival_under(manager.settings()));
}

std::vector<k8s::Permission> gate_permissions(const Settings& settings) {
  const auto& lease = settings.arc_lease;
  if (!lease) {
    return {};
  }
  std::vector permissions = lease_permissions(settings, name, *lease);
  if (lease->ns.empty()) {
    for (const k8s::Resource& resource : telling_kinds) {
      permissions.push_back(k8s::allow({"list"}, resource).situational());
    }
  }
  return permissions;
}

Presence look_for_manager(Manager& manager) {
  return look_for(manager, rival_under(manager.settings()));
}

bool is_kept_out(Manager& manager) {
  // A process that has only just stopped leaves a Lease that still looks fresh.
  constexpr Duration patience = 5s;
  const auto rival = rival_under(manager.settings());
  if (!rival) {
    return false;
  }
  Loop& loop = manager.loop();
  k8s::RivalLease lease(loop, manager.kubernetes(), *rival);
  const auto renewals = [&] {
    std::set<std::string> times;
    if (const auto found = block_on(loop, lease.check())) {
      for (const k8s::Lease& each : *found) {
        if (k8s::RivalLease::is_ours(each)) {
          times.insert(each.renew_time);
        }
      }
    }
    return times;
  };
  const auto first = renewals();
  for (const MonoTime end = loop.now() + patience; !first.empty() && loop.now() < end;) {
    block_until(loop, [] { return false; }, patience / 10);
    if (renewals() != first) {
      return true;
    }
  }
  return false;
}

}  // namespace autoscaler::scaling::arc
