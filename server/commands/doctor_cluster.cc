#include <algorithm>

#include "k8s/leadership/lease.h"
#include "runners/summerwind/names.h"
#include "server/commands/checkup.h"

namespace autoscaler::server {
namespace {

using Verbs = std::vector<std::string>;

struct Need {
  k8s::Resource resource;
  k8s::Namespace ns;
  Verbs verbs;
  std::string_view without;  // What is lost without it; empty if the service cannot do without.
  std::string_view subresource;
  k8s::ObjectName name;
};

// "/apis/GROUP/VERSION" has one, and "/api/v1" has none.
std::string group_of(const k8s::Resource& resource) {
  const auto parts = split(resource.api_path, '/');
  return parts.size() == 3 ? parts[1] : "";
}

void add_autoscaler_needs(const scaling::Settings& settings, std::vector<Need>& needs) {
  const k8s::Namespace& ns = settings.watch_namespace;
  needs.push_back({k8s::hra_resource, ns, {"patch"}, "", "status"});
  needs.push_back({k8s::runner_deployment_resource, ns, {"get", "patch"}});
  needs.push_back({k8s::runner_set_resource, ns, {"get", "patch"}, "RunnerSets cannot be scaled"});
  needs.push_back({k8s::runner_resource, ns, {"list"}, "PercentageRunnersBusy goes by pods alone"});
  if (ns.empty()) {
    needs.push_back({k8s::budget_resource, {}, {"list", "watch"}, "no budget applies"});
    needs.push_back({k8s::budget_resource, {}, {"patch"}, "budgets show no status", "status"});
    needs.push_back({k8s::namespace_resource,
                     {},
                     {"list", "watch"},
                     "a budget's namespaceSelector sees only names"});
  }
  if (const auto& lease = settings.arc_lease; lease && !settings.dry_run) {
    needs.push_back({k8s::lease_resource,
                     lease->ns,
                     {lease->ns.empty() ? "list" : "get"},
                     "it may not see that ARC's manager runs, and fight with it",
                     "",
                     lease->name});
  }
}

void add_runner_needs(const scaling::Settings& settings, std::vector<Need>& needs) {
  using namespace runners;
  const k8s::Namespace& ns = settings.watch_namespace;
  const Verbs all{"get", "list", "watch", "create", "patch", "delete"};
  for (const k8s::Resource& resource :
       {replica_set_resource, k8s::runner_resource, k8s::pod_resource, k8s::secret_resource}) {
    needs.push_back({resource, ns, all});
  }
  for (const k8s::Resource& resource : {k8s::runner_deployment_resource, k8s::runner_set_resource,
                                        replica_set_resource, k8s::runner_resource}) {
    needs.push_back({resource, ns, {"patch"}, "", "status"});
  }
  needs.push_back({stateful_set_resource, ns, {"list", "watch", "patch", "delete"}});
  needs.push_back({claim_resource, ns, {"list", "watch", "create", "delete"}});
  needs.push_back({volume_resource, {}, {"list", "watch", "patch"}, "no volume is reused"});
  for (const k8s::Resource& resource : {account_resource, role_resource, binding_resource}) {
    needs.push_back({resource,
                     ns,
                     {"create"},
                     "containerMode kubernetes and the status hook need a serviceAccountName"});
  }
  if (const auto& lease = settings.arc_lease) {
    needs.push_back({k8s::lease_resource,
                     lease->ns,
                     {"update"},
                     "ARC's manager would not wait if it returned",
                     "",
                     lease->name});
  }
}

std::vector<Need> needs_of(const scaling::Settings& settings) {
  const k8s::Namespace& ns = settings.watch_namespace;
  std::vector<Need> needs{
      {k8s::hra_resource, ns, {"get", "list", "watch", "patch"}},
      {k8s::runner_deployment_resource, ns, {"list", "watch"}},
      {k8s::runner_set_resource, ns, {"list", "watch"}, "RunnerSets take no jobs"},
      {k8s::pod_resource, ns, settings.keeps_ledger ? Verbs{"list", "watch"} : Verbs{"list"},
       "a reservation cannot follow its job's runner"},
      {k8s::event_resource, ns, {"create", "patch"}, "`kubectl describe hra` shows no Events"}};
  if (settings.sets_replicas) {
    add_autoscaler_needs(settings, needs);
  }
  if (settings.makes_runners && !settings.dry_run) {
    add_runner_needs(settings, needs);
  }
  if (const auto& lease = settings.leader_lease; lease && !settings.dry_run) {
    const k8s::Namespace& home = lease->ns.empty() ? settings.own_namespace : lease->ns;
    needs.push_back({k8s::lease_resource, home, {"get", "update"}, "", "", lease->name});
    needs.push_back({k8s::lease_resource, home, {"create"}});
  }
  for (Need& need : needs) {
    std::erase_if(need.verbs, [&](const std::string& verb) {
      return settings.dry_run && (verb == "patch" || verb == "create");
    });
  }
  return needs;
}

// The API server answers a review, and stores nothing.
k8s::ApiResult<bool> is_allowed(Invocation& invocation, const Need& need, const std::string& verb) {
  json::Writer review;
  review.begin_object().key("spec").begin_object().key("resourceAttributes").begin_object();
  review.key("group").string(group_of(need.resource)).key("resource").string(need.resource.plural);
  review.key("subresource").string(need.subresource).key("namespace").string(need.ns.str());
  review.key("name").string(need.name.str()).key("verb").string(verb).end_object().end_object();
  const auto reply = invocation.wait(
      invocation.kubernetes().create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                     review.end_object().str(), MonoTime::max()));
  if (!reply) {
    return reply.error();
  }
  const auto answer = json::Document::parse(*reply);
  return answer && answer->root()["status"]["allowed"].boolean() == true;
}

void check_permissions(Invocation& invocation, Checkup& checkup) {
  checkup.begin("permissions");
  for (const Need& need : needs_of(invocation.settings())) {
    Verbs missing;
    for (const std::string& verb : need.verbs) {
      const auto allowed = is_allowed(invocation, need, verb);
      if (!allowed) {
        checkup.warn("permissions", "they cannot be checked: " + allowed.error().message,
                     "let this account create selfsubjectaccessreviews");
        return;
      }
      if (!*allowed) {
        missing.push_back(verb);
      }
    }
    if (missing.empty()) {
      continue;
    }
    const std::string resource = fmt::format("{}{}{}", need.resource.plural,
                                             need.subresource.empty() ? "" : "/", need.subresource);
    const std::string lack =
        fmt::format("this account may not {} {} in {}", join(missing, ", "), resource,
                    need.ns.empty() ? "all namespaces" : need.ns.str());
    const std::string fix = fmt::format(
        R"(add this rule to its role: {{apiGroups: ["{}"], resources: [{}], verbs: [{}]}})",
        group_of(need.resource), resource, join(missing, ", "));
    if (need.without.empty()) {
      checkup.fail("permissions", lack, fix);
    } else {
      checkup.warn("permissions", fmt::format("{}, so {}", lack, need.without), fix);
    }
  }
  checkup.pass("this account has all that the controllers need");
}

void check_kind(Invocation& invocation, const k8s::Resource& resource, std::string_view without,
                Checkup& checkup) {
  const auto reply = invocation.wait(invocation.kubernetes().get(std::string(resource.api_path)));
  const auto served = json::Document::parse(reply ? *reply : "{}");
  const std::string name = fmt::format("{}.{}", resource.plural, group_of(resource));
  if (served && std::ranges::any_of(served->root()["resources"].items(), [&](json::Value kind) {
        return kind["name"].string() == resource.plural;
      })) {
    return;
  }
  const std::string fix =
      fmt::format("{}kubectl apply -f deploy/crds/{}.yaml",
                  resource.api_path == k8s::actions_api ? "install ARC, or " : "", resource.plural);
  if (!reply && !reply.error().not_found()) {
    checkup.warn(name, "it cannot be looked up: " + reply.error().message,
                 "run this again, as an account that may use discovery");
  } else if (without.empty()) {
    checkup.fail(name, "this CRD is not installed", fix);
  } else {
    checkup.warn(name, fmt::format("this CRD is not installed, so {}", without), fix);
  }
}

Result<std::string> version_of_cluster(Invocation& invocation) {
  const auto reply = invocation.wait(invocation.kubernetes().get("/version"));
  if (!reply) {
    return Error{reply.error().message};
  }
  const auto version = json::Document::parse(*reply);
  return version ? version->root()["gitVersion"].text() : "";
}

}  // namespace

bool check_cluster(Invocation& invocation, Checkup& checkup) {
  checkup.begin("cluster");
  const auto connected = invocation.connect();
  const auto version = connected ? version_of_cluster(invocation) : connected.error();
  if (!version) {
    checkup.fail("cluster", version.error().message,
                 "check --kubeconfig and --context, and that `kubectl version` works with them");
    return false;
  }
  checkup.pass(fmt::format("Kubernetes {} at {}", *version, invocation.cluster_name()));

  checkup.begin("crds");
  check_kind(invocation, k8s::hra_resource, "", checkup);
  check_kind(invocation, k8s::runner_deployment_resource, "", checkup);
  check_kind(invocation, k8s::runner_set_resource, "no pool can be a RunnerSet", checkup);
  if (invocation.settings().sets_replicas) {
    check_kind(invocation, k8s::budget_resource, "there can be no budgets", checkup);
  }
  if (invocation.settings().makes_runners) {
    check_kind(invocation, runners::replica_set_resource, "", checkup);
    check_kind(invocation, k8s::runner_resource, "", checkup);
  }
  checkup.pass("every kind is served");
  check_permissions(invocation, checkup);

  checkup.begin("pools");
  const auto read = invocation.read_pools();
  if (!read) {
    checkup.fail("pools", read.error().message,
                 "mend the CRDs and permissions, or give --watch-namespace");
  }
  return static_cast<bool>(read);
}

}  // namespace autoscaler::server
