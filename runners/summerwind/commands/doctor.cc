#include "runners/summerwind/commands/doctor.h"

#include <set>
#include <tuple>

#include "common/async/blocking.h"
#include "github/actions/runners.h"
#include "k8s/schema.h"
#include "runners/lifecycle/access.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/fields.h"
#include "runners/summerwind/render/pod.h"
#include "scaling/arc_manager.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Checkup;
using scaling::Manager;

constexpr std::string_view arc_group = runner_resource.group();

void cannot_check(std::string_view what, const k8s::ApiError& error, Checkup& checkup) {
  checkup.warn(std::string(what), "they cannot be checked: " + error.message,
               "run this once as an administrator");
}

void check_admission_webhooks(Manager& manager, bool arc_runs, Checkup& checkup) {
  for (const k8s::Resource& resource :
       {k8s::mutating_webhook_resource, k8s::validating_webhook_resource}) {
    const std::string kind = to_lower(resource.kind.str());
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
    if (const auto listed = block_on(
            manager.loop(), manager.kubernetes().list(resource.collection_path({}), on_object));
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

void check_definitions(Manager& manager, Checkup& checkup) {
  for (const k8s::Definition& definition : manager.definitions()) {
    const k8s::Resource& resource = definition.resource;
    if (resource.group() != arc_group) {
      continue;
    }
    const std::string name = fmt::format("{}.{}", resource.plural, arc_group);
    const auto body = block_on(
        manager.loop(), manager.kubernetes().get(
                            k8s::definition_resource.object_path({.name = k8s::ObjectName(name)}),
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

void check_template(const k8s::Schema& schema, const PoolId& pool, const Template& source,
                    std::vector<std::string> stray_fields, Checkup& checkup) {
  if (!source.fault.empty()) {
    checkup.fail(pool.str(), "no runner is made from its template: " + source.fault,
                 "correct its spec");
  }
  if (std::string unknown =
          describe_unknown_fields(schema, pool.kind, source, std::move(stray_fields));
      !unknown.empty()) {
    checkup.warn(pool.str(), std::move(unknown),
                 "correct their spelling or indentation, or remove them");
  }
  if (const auto ignored = settings_that_arc_ignores(source); !ignored.empty()) {
    checkup.warn(
        pool.str(),
        fmt::format(
            "its Docker sidecar gets {}, which ARC ignores when containers has none named docker",
            join(ignored, " and ")),
        "remove that to keep the pod as ARC made it, or add {name: docker} to containers if it is "
        "meant");
  }
}

// Returns where the sound ones register.
std::set<RegistrationScope> check_templates(Manager& manager, Checkup& checkup) {
  auto schema = block_on(manager.loop(), k8s::read_core_schema(&manager.kubernetes()));
  if (schema) {
    add_runner_types(*schema);
  } else {
    cannot_check("the fields of templates", schema.error(), checkup);
    schema = k8s::Schema();
  }
  std::set<RegistrationScope> registrations;
  const auto check = [&](const PoolId& pool, const Template& source,
                         std::vector<std::string> strays) {
    check_template(*schema, pool, source, std::move(strays), checkup);
    if (source.fault.empty()) {
      registrations.insert(*source.registration);
    }
  };
  for (const Kind kind :
       {kinds::deployment, kinds::runner_set, kinds::replica_set, kinds::runner}) {
    const auto on_object = [&](json::Value object) {
      // What a pool has made repeats that pool's template.
      if (kind == kinds::runner) {
        if (const Runner runner = decode_runner(object); !runner.is_pooled()) {
          check({kind, runner.key}, runner.source, {});
        }
      } else if (const Workload pool = decode_workload(object, kind, {});
                 !pool.owner || pool.owner->kind != kinds::deployment) {
        check({kind, pool.key}, pool.source, pool.stray_fields);
      }
    };
    const k8s::Resource& resource = kind == kinds::runner ? runner_resource : resource_of(kind);
    // The checks of CRDs and permissions have named any cause of a failure.
    std::ignore =
        block_on(manager.loop(),
                 manager.kubernetes().list(
                     resource.collection_path(manager.settings().watch_namespace), on_object));
  }
  return registrations;
}

// A token that is never used registers nothing.
void check_registration(Manager& manager, const RegistrationScope& registration, Checkup& checkup) {
  Access access(manager.accounts(), manager.settings());
  const std::string subject = fmt::format(
      "runners of {} in {}", scaling::format_scope(registration.scope), registration.ns.str());
  const auto account = block_on(manager.loop(), access.open(registration));
  if (!account) {
    checkup.fail(subject, account.error().message, "give them credentials that they may use");
    return;
  }
  if (const auto token = block_on(manager.loop(), github::fetch_registration_token(
                                                      &(*account)->client, registration.scope));
      !token) {
    checkup.fail(subject, "they get no registration token: " + token.error().message,
                 "grant write access to \"Self-hosted runners\" for an organization, or to "
                 "\"Administration\" for a repository; an enterprise needs a token with "
                 "manage_runners:enterprise");
  }
}

}  // namespace

void check_runners(Manager& manager, Checkup& checkup) {
  const std::string presence = scaling::arc::look_for_manager(manager).sign;
  checkup.begin("leftovers");
  if (!presence.empty()) {
    checkup.warn("runners", "no pod is made here meanwhile: " + presence,
                 "stop ARC's manager, as docs/takeover.md describes");
  }
  check_admission_webhooks(manager, !presence.empty(), checkup);
  check_definitions(manager, checkup);
  checkup.pass("nothing of ARC's is in the way");

  checkup.begin("runners");
  for (const RegistrationScope& registration : check_templates(manager, checkup)) {
    check_registration(manager, registration, checkup);
  }
  checkup.pass("every template is sound, and GitHub would register its runners");
}

}  // namespace autoscaler::runners::summerwind
