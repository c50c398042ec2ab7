#include <algorithm>

#include "k8s/access_review.h"
#include "server/commands/doctor.h"

namespace autoscaler::server {
namespace {

using k8s::Permission;

void check_permissions(Invocation& invocation, Checkup& checkup) {
  checkup.begin("permissions");
  const std::vector<Permission> needs = invocation.manager().permissions();
  for (const Permission& need : needs) {
    // Two modules may need the same.
    if (need.need == Permission::Need::situational || &*std::ranges::find(needs, need) != &need) {
      continue;
    }
    const auto review = invocation.wait(k8s::missing_verbs(&invocation.kubernetes(), need));
    if (!review) {
      checkup.warn("permissions", "they cannot be checked: " + review.error().message,
                   "let this account create selfsubjectaccessreviews");
      return;
    }
    const std::vector<std::string>& missing = *review;
    if (missing.empty()) {
      continue;
    }
    const std::string resource = need.resource_name();
    const std::string lack =
        fmt::format("this account may not {} {} in {}", join(missing, ", "), resource,
                    need.ns.empty() ? "all namespaces" : need.ns.str());
    const std::string fix = fmt::format(
        R"(add this rule to its role: {{apiGroups: ["{}"], resources: [{}], verbs: [{}]}})",
        need.resource.group(), resource, join(missing, ", "));
    if (need.need == Permission::Need::required) {
      checkup.fail("permissions", lack, fix);
    } else {
      checkup.warn("permissions", fmt::format("{}, so {}", lack, need.without), fix);
    }
  }
  checkup.pass("this account has all that the controllers need");
}

void check_kind(Invocation& invocation, const k8s::Definition& definition, Checkup& checkup) {
  const k8s::Resource& resource = definition.resource;
  const std::string& without = definition.without;
  const auto reply = invocation.wait(invocation.kubernetes().get(std::string(resource.api_path)));
  const auto served = json::Document::parse(reply ? *reply : "{}");
  const std::string name = fmt::format("{}.{}", resource.plural, resource.group());
  if (served && std::ranges::any_of(served->root()["resources"].items(), [&](json::Value kind) {
        return kind["name"].string() == resource.plural;
      })) {
    return;
  }
  const std::string fix = fmt::format(
      "{}kubectl apply -f deploy/crds/{}{}.yaml",
      definition.comes_with.empty() ? "" : fmt::format("install {}, or ", definition.comes_with),
      definition.folder, resource.plural);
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

  checkup.begin("clock");
  if (const std::string skew = invocation.server_clock().skew(); !skew.empty()) {
    checkup.warn("clock", skew + "; the service goes by the API server's",
                 "mend the time service of whichever is wrong; certificates depend on it too");
  }
  checkup.pass("this machine's clock agrees with the API server's");

  checkup.begin("crds");
  for (const k8s::Definition& definition : invocation.manager().definitions()) {
    check_kind(invocation, definition, checkup);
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
