#include "runners/summerwind/commands/doctor.h"

#include "common/async/blocking.h"
#include "k8s/schema.h"
#include "runners/lifecycle/pod_codec.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/docker.h"
#include "runners/summerwind/render/fields.h"
#include "runners/summerwind/render/just_in_time.h"
#include "runners/summerwind/render/pod.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Checkup;
using scaling::Manager;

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

void check_windows(const PoolId& pool, const Template& source, const PodDefaults& defaults,
                   Checkup& checkup) {
  const auto document = json::Document::parse(*source.spec);
  const json::Value spec = document->root();
  if (!runs_on_windows(spec)) {
    return;
  }
  const json::Document pod = render_pod(source, {}, defaults).pod.parsed();
  const auto image_of = [&](std::string_view container) {
    return named(pod.root()["spec"]["containers"], container)["image"].text();
  };
  const std::string fix = ", as in deploy/examples/windows.yaml";
  if (const std::string image = image_of(runner_container);
      is_arcs_image(image) || is_githubs_image(image)) {
    checkup.fail(pool.str(), "its nodes run Windows, and its runner's image is for Linux",
                 "give it an image for Windows" + fix);
  }
  if (containers_of(spec) == Containers::sidecar &&
      image_of(docker_container) == defaults.docker_image) {
    checkup.fail(pool.str(), "its nodes run Windows, and its Docker sidecar is for Linux",
                 "remove dockerEnabled" + fix);
  } else if (containers_of(spec) == Containers::none && !spec["dockerEnabled"].present()) {
    checkup.note(pool.str() + " runs on Windows, so it gets no Docker sidecar");
  }
}

void note_volumes(const PoolId& pool, const Template& source, Checkup& checkup) {
  if (!json::Document::parse(*source.spec)->root()["volumeClaimTemplates"].items().empty()) {
    checkup.note(pool.str() + " keeps the volumes that it has used, and shares them with no other");
  }
}

template <typename View>
void check_owner(Kind kind, const View& object, Checkup& checkup) {
  if (object.lost_pool && !object.deleting) {
    checkup.warn(
        k8s::ObjectRef{kind, object.key}.str(),
        fmt::format("it was made for {}, and has lost its owner, as after a restore",
                    object.lost_pool->str()),
        "the service adopts it if that pool exists; create the pool, even if only to delete "
        "it again with its runners");
  }
}

// The checks of CRDs and permissions have named any cause of a failure.
void for_each(Manager& manager, const k8s::Resource& resource, const std::string& selector,
              const std::function<void(json::Value)>& on_object) {
  std::ignore =
      block_on(manager.loop(), manager.kubernetes().list_in(resource, manager.settings().namespaces,
                                                            on_object, {.selectors = {selector}}));
}

}  // namespace

void check_runners(Manager& manager, const PodDefaults& defaults, Checkup& checkup) {
  checkup.begin("runners");
  auto schema = block_on(manager.loop(), k8s::read_core_schema(&manager.kubernetes()));
  if (schema) {
    add_runner_types(*schema);
  } else {
    cannot_check("the fields of templates", schema.error(), checkup);
    schema = k8s::Schema();
  }
  Templates sound;
  const auto check = [&](const PoolId& pool, const Template& source,
                         std::vector<std::string> strays) {
    check_template(*schema, pool, source, std::move(strays), checkup);
    if (source.fault.empty()) {
      check_windows(pool, source, defaults, checkup);
      check_way_of_registering(pool, source, defaults, manager.settings().tenancy, checkup);
      note_volumes(pool, source, checkup);
      sound.emplace(pool, source);
    }
  };
  // What a pool has made repeats that pool's template.
  for (const Kind kind : {kinds::deployment, kinds::runner_set, kinds::replica_set}) {
    for_each(manager, resource_of(kind), "", [&](json::Value object) {
      const Workload pool = decode_workload(object, kind, {});
      check_owner(kind, pool, checkup);
      if (!pool.owner || pool.owner->kind != kinds::deployment) {
        check({kind, pool.key}, pool.source, pool.stray_fields);
      }
    });
  }
  for_each(manager, runner_resource, "", [&](json::Value object) {
    const Runner runner = decode_runner(object);
    check_owner(kinds::runner, runner, checkup);
    if (!runner.is_pooled() && !runner.lost_pool) {
      check({kinds::runner, runner.key}, runner.source, {});
    }
  });
  for_each(manager, k8s::pod_resource, label::runner, [&](json::Value object) {
    check_owner(k8s::pod_resource.kind, decode_pod(object), checkup);
  });
  check_access(manager, sound, checkup);
  checkup.pass("every template is sound, and GitHub would register its runners");
}

}  // namespace autoscaler::runners::summerwind
