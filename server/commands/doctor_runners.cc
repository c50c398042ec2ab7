#include <set>
#include <tuple>

#include "github/actions/runners.h"
#include "runners/lifecycle/access.h"
#include "runners/summerwind/codec.h"
#include "server/commands/checkup.h"

namespace autoscaler::server {
namespace {

constexpr std::string_view arc_group = "actions.summerwind.dev";

void cannot_check(std::string_view what, const k8s::ApiError& error, Checkup& checkup) {
  checkup.warn(std::string(what), "they cannot be checked: " + error.message,
               "run this once as an administrator");
}

void check_admission_webhooks(Invocation& invocation, bool arc_runs, Checkup& checkup) {
  for (const std::string kind :
       {"mutatingwebhookconfiguration", "validatingwebhookconfiguration"}) {
    const auto on_object = [&](json::Value object) {
      if (std::ranges::none_of(object["webhooks"].items(), [](json::Value webhook) {
            return webhook["name"].text().ends_with(arc_group);
          })) {
        return;
      }
      const std::string name = kind + ' ' + object["metadata"]["name"].text();
      if (arc_runs) {
        checkup.warn(name,
                     "once ARC's manager stops, this refuses every change to a pool or runner",
                     "before you stop it: kubectl delete " + name);
      } else {
        checkup.fail(name,
                     "ARC's manager is not seen, and without it this refuses every change to a "
                     "pool or runner",
                     "kubectl delete " + name);
      }
    };
    if (const auto listed = invocation.wait(invocation.kubernetes().list(
            fmt::format("/apis/admissionregistration.k8s.io/v1/{}s?limit=100", kind), on_object));
        !listed) {
      cannot_check("admission webhooks", listed.error(), checkup);
      return;
    }
  }
}

// Whatever deploys a CRD may delete it with ARC, and every pool and runner goes with it.
std::string missing_protection(json::Value metadata) {
  const json::Value labels = metadata["labels"];
  const json::Value annotations = metadata["annotations"];
  if (annotations["meta.helm.sh/release-name"].present() &&
      annotations["helm.sh/resource-policy"].string() != "keep") {
    return "helm.sh/resource-policy=keep";
  }
  if ((annotations["argocd.argoproj.io/tracking-id"].present() ||
       labels["argocd.argoproj.io/instance"].present()) &&
      annotations["argocd.argoproj.io/sync-options"].text().find("Delete=false") ==
          std::string::npos) {
    return "argocd.argoproj.io/sync-options=Delete=false,Prune=false";
  }
  return labels["kustomize.toolkit.fluxcd.io/name"].present() &&
                 annotations["kustomize.toolkit.fluxcd.io/prune"].string() != "disabled"
             ? "kustomize.toolkit.fluxcd.io/prune=disabled"
             : "";
}

void check_definitions(Invocation& invocation, Checkup& checkup) {
  for (const k8s::Resource& resource :
       {k8s::hra_resource, k8s::runner_deployment_resource, runners::replica_set_resource,
        k8s::runner_resource, k8s::runner_set_resource}) {
    const std::string name = fmt::format("{}.{}", resource.plural, arc_group);
    const auto body = invocation.wait(invocation.kubernetes().get(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + name,
        "PartialObjectMetadata"));
    if (!body && !body.error().not_found()) {
      cannot_check("CRDs", body.error(), checkup);
      return;
    }
    const auto crd = json::Document::parse(body ? *body : "{}");
    if (const std::string missing = crd ? missing_protection(crd->root()["metadata"]) : "";
        !missing.empty()) {
      checkup.warn(name, "removing what installed this CRD would delete it, with all its objects",
                   fmt::format("kubectl annotate --overwrite crd {} {}", name, missing));
    }
  }
}

// Returns where the sound ones register.
std::set<runners::RegistrationScope> check_templates(Invocation& invocation, Checkup& checkup) {
  std::set<runners::RegistrationScope> registrations;
  for (const auto kind : {runners::Kind::deployment, runners::Kind::runner_set}) {
    const auto on_object = [&](json::Value object) {
      const runners::Workload pool = runners::decode_workload(object, kind, {});
      if (pool.source.fault.empty()) {
        registrations.insert(*pool.source.registration);
      } else {
        checkup.fail(runners::PoolId{kind, pool.key}.str(),
                     "no runner is made from its template: " + pool.source.fault,
                     "correct its spec");
      }
    };
    // The checks of CRDs and permissions have named any cause of a failure.
    std::ignore = invocation.wait(invocation.kubernetes().list(
        runners::resource_of(kind).collection_path(invocation.settings().watch_namespace) +
            "?limit=250",
        on_object));
  }
  return registrations;
}

// A token that is never used registers nothing.
void check_registration(Invocation& invocation, const runners::RegistrationScope& registration,
                        Checkup& checkup) {
  runners::Access access(invocation.accounts(), invocation.settings());
  const std::string subject = fmt::format(
      "runners of {} in {}", scaling::format_scope(registration.scope), registration.ns.str());
  const auto account = invocation.wait(access.open(registration));
  if (!account) {
    checkup.fail(subject, account.error().message, "give them credentials that they may use");
    return;
  }
  if (const auto token = invocation.wait(
          github::fetch_registration_token(&(*account)->client, registration.scope));
      !token) {
    checkup.fail(subject, "they get no registration token: " + token.error().message,
                 "grant write access to \"Self-hosted runners\" for an organization, or to "
                 "\"Administration\" for a repository; an enterprise needs a token with "
                 "manage_runners:enterprise");
  }
}

}  // namespace

void check_runners(Invocation& invocation, Checkup& checkup) {
  Checkup repeated;  // The check of the cutover has said all that this would.
  const std::string presence =
      invocation.settings().sets_replicas ? arc_presence(invocation, repeated) : "";
  checkup.begin("leftovers");
  if (!presence.empty()) {
    checkup.warn("runners", "no pod is made here meanwhile: " + presence,
                 "stop ARC's manager, as docs/takeover.md describes");
  }
  check_admission_webhooks(invocation, !presence.empty(), checkup);
  check_definitions(invocation, checkup);
  checkup.pass("nothing of ARC's is in the way");

  checkup.begin("runners");
  for (const runners::RegistrationScope& registration : check_templates(invocation, checkup)) {
    check_registration(invocation, registration, checkup);
  }
  checkup.pass("every template is sound, and GitHub would register its runners");
}

}  // namespace autoscaler::server
