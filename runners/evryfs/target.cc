#include "runners/evryfs/target.h"

#include "common/formats/json_text.h"
#include "k8s/codec.h"
#include "runners/evryfs/codec.h"
#include "runners/lifecycle/content.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::runners::evryfs {
namespace {

scaling::Target decode_target(json::Value object) {
  const Pool pool = decode_pool(object);
  auto target = k8s::with_metadata<scaling::Target>(object);
  target.replicas = pool.replicas;
  target.effective_time =
      k8s::decode_time(object["metadata"]["annotations"][annotation::effective_time]);
  target.ephemeral = pool.runner.is_ephemeral;
  if (pool.registration) {
    const github::Scope& scope = pool.registration->scope;
    (std::holds_alternative<github::Owner>(scope) ? target.organization : target.repository) =
        scaling::format_scope(scope);
  }
  target.group = pool.runner.group.str();
  target.labels = pool.runner.labels;
  target.node_systems = pool.node_systems;
  target.node_architectures = pool.node_architectures;
  const std::string name = generated_name(pool.key.name.str() + pod_infix, "").str();
  target.pod_name_pattern = name.substr(0, name.size() - 5) + "?????";
  return target;
}

scaling::RunnerState decode_runner(json::Value object) {
  const Pod pod = decode_pod(object);
  return {pod.key.name, pod.stopped, pod.marks.waits_for_job, pod.trouble};
}

std::string replicas_patch(const scaling::Target& target, int replicas,
                           std::optional<Timestamp> effective_time) {
  json::Object annotations{{annotation::replicas, std::to_string(replicas)}};
  if (effective_time) {
    annotations[annotation::effective_time] = format_timestamp(*effective_time);
  }
  return json::Text(
             json::Object{{"metadata", json::Object{{"resourceVersion", target.version.str()},
                                                    {"annotations", annotations}}}})
      .str();
}

}  // namespace

constinit const scaling::TargetKind pool_target{.resource = pool_resource,
                                                .scales_itself = true,
                                                .pod_label = pool_label,
                                                .decode = decode_target,
                                                .decode_runner = decode_runner,
                                                .replicas_patch = replicas_patch};

}  // namespace autoscaler::runners::evryfs
