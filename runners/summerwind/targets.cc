#include "runners/summerwind/targets.h"

#include <algorithm>

#include "k8s/codec.h"
#include "k8s/node_labels.h"
#include "k8s/patches.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/pod_draft.h"
#include "scaling/reports/pool_report.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Target;

bool sets_runner_name(json::Value holder) {
  return std::ranges::any_of(holder["env"].items(), [](json::Value variable) {
    return variable["name"].string() == "RUNNER_NAME" && gives_a_value(variable);
  });
}

// What Kubernetes makes of a generateName, with '?' for each random character.
std::string generated_from(const std::string& parent) {
  constexpr std::size_t max_prefix = 58;
  return (parent + '-').substr(0, max_prefix) + "?????";
}

// The two kinds keep the runner's settings and the pod's in different places.
Target decode_target(json::Value object, json::Value runner, json::Value pod) {
  auto target = k8s::with_metadata<Target>(object);
  target.object_labels = k8s::decode_labels(object["metadata"]["labels"]);
  target.ceiling = scaling::stored_ceiling(k8s::decode_own_annotations(object));
  target.verdict = object["metadata"]["annotations"][scaling::health_annotation].text();
  target.replicas = k8s::decode_count(object["spec"]["replicas"]);
  target.runners = k8s::decode_count(object["status"]["replicas"]).value_or(0);
  target.replicas_manager = other_writer_of_replicas(object).manager;
  target.effective_time = k8s::decode_time(object["spec"]["effectiveTime"]);
  target.ephemeral = runner["ephemeral"].boolean().value_or(true);
  target.enterprise = runner["enterprise"].text();
  target.organization = runner["organization"].text();
  target.repository = runner["repository"].text();
  target.group = runner["group"].text();
  target.labels = k8s::decode_texts(runner["labels"]);
  target.node_systems = k8s::node_systems_of(pod);
  target.node_architectures = k8s::node_architectures_of(pod);
  target.pods_were_ours =
      std::ranges::count(k8s::decode_texts(object["metadata"]["finalizers"]), finalizer::pool) > 0;
  target.count_is_heeded =
      k8s::decode_count(object["status"]["desiredReplicas"]) == target.replicas.value_or(1);
  target.names_its_runners =
      sets_runner_name(runner) || std::ranges::any_of(pod["containers"].items(), sets_runner_name);
  return target;
}

// A pod is named after its Runner, that after its RunnerReplicaSet, and that after the deployment.
Target decode_runner_deployment(json::Value object) {
  const json::Value runner = object["spec"]["template"]["spec"];
  Target target = decode_target(object, runner, runner);
  target.pod_name_pattern = generated_from(generated_from(target.key.name.str()));
  return target;
}

Target decode_runner_set(json::Value object) {
  Target target = decode_target(object, object["spec"], object["spec"]["template"]["spec"]);
  target.pod_name_pattern = generated_from(target.key.name.str()).append(ordinal_suffix);
  return target;
}

std::string replicas_patch(const Target& target, int replicas,
                           std::optional<Timestamp> effective_time) {
  json::Writer patch;
  k8s::begin_patch(patch, target.version).end_object();
  patch.key("spec").begin_object().key("replicas").integer(replicas);
  k8s::write_time(patch, "effectiveTime", effective_time);
  return patch.end_object().end_object().str();
}

}  // namespace

constinit const scaling::TargetKind runner_deployment_target{.resource = deployment_resource,
                                                             .pod_label = label::deployment,
                                                             .runner_resource = runner_resource,
                                                             .decode = decode_runner_deployment,
                                                             .decode_runner = decode_runner_state,
                                                             .replicas_patch = replicas_patch};

constinit const scaling::TargetKind runner_set_target{.resource = runner_set_resource,
                                                      .optional = true,
                                                      .pod_label = label::runner_set,
                                                      .decode = decode_runner_set,
                                                      .decode_runner = decode_runner_state,
                                                      .replicas_patch = replicas_patch};

}  // namespace autoscaler::runners::summerwind
