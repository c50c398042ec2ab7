#include "runners/summerwind/render/pod.h"

#include <array>

#include "common/http/message.h"
#include "runners/lifecycle/content.h"
#include "runners/summerwind/render/docker.h"
#include "runners/summerwind/render/fields.h"
#include "runners/summerwind/render/just_in_time.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

bool lacks_runner_volume(json::Value spec) {
  return quantity_of(spec["volumeSizeLimit"]) == 0;
}

// A field that is taken apart here never reaches the API server's own check of its type.
std::string mistyped_field(json::Value holder) {
  for (const char* list : {"containers", "sidecarContainers", "volumes", "volumeMounts", "env",
                           "dockerEnv", "dockerVolumeMounts", "volumeClaimTemplates", "args"}) {
    if (holder[list].present() && !holder[list].is_array()) {
      return fmt::format("its {} must be a list", list);
    }
  }
  for (const char* flag : {"dockerEnabled", "dockerdWithinRunnerContainer"}) {
    if (holder[flag].present() && !holder[flag].boolean()) {
      return fmt::format("its {} must be true or false", flag);
    }
  }
  if (holder["dockerMTU"].present() && !holder["dockerMTU"].integer()) {
    return "its dockerMTU must be a whole number";
  }
  for (const json::Value container : holder["containers"].items()) {
    if (std::string fault = mistyped_field(container); !fault.empty()) {
      return fault;
    }
  }
  return "";
}

std::string fault_in_container_mode(json::Value spec, json::Value pod_spec, Registers registers) {
  const auto modes = spec["workVolumeClaimTemplate"]["accessModes"].items();
  if (modes.empty() || !std::ranges::all_of(modes, [](json::Value mode) {
        return mode.string() == "ReadWriteOnce" || mode.string() == "ReadWriteMany";
      })) {
    return "containerMode kubernetes needs a workVolumeClaimTemplate whose accessModes are "
           "ReadWriteOnce or ReadWriteMany";
  }
  PodDraft pod = PodDraft::from(pod_spec);
  pod.runner().mounts.append(spec["volumeMounts"]);
  return pod.volumes.has(work_volume) || pod.runner().mounts.has(work_volume) ||
                 pod.runner().mount_at(work_dir_of(spec, registers))
             ? "in containerMode kubernetes, only workVolumeClaimTemplate may give the volume "
               "`work`, which is mounted at workDir"
             : "";
}

// A container's own entry in `containers` wins over the Runner's shorthand.
void fill_in(ContainerDraft& container, json::Value env, json::Value resources) {
  if (container.env.empty()) {
    container.env.append(env);
  }
  for (const auto& [key, amounts] : resources.members()) {
    const json::Document own = container.fields["resources"].parsed();
    if (own.root()[key].members().empty() && own.root()[key].items().empty()) {
      container.set_within("resources", std::string(key), amounts);
    }
  }
}

void apply_shorthands(PodDraft& pod, json::Value spec) {
  // All other fields are the pod's, and pass through.
  const auto take_out = [&](const OwnField& field) { pod.fields.erase(field.name); };
  std::ranges::for_each(runner_settings, take_out);
  std::ranges::for_each(runner_shorthands, take_out);
  ContainerDraft& runner = pod.runner();
  fill_in(runner, spec["env"], spec["resources"]);
  if (!spec["imagePullPolicy"].text().empty()) {
    runner.fields.try_emplace("imagePullPolicy", spec["imagePullPolicy"]);
  }
  if (spec["envFrom"].present()) {
    runner.fields.try_emplace("envFrom", spec["envFrom"]);
  }
  runner.mounts.append(spec["volumeMounts"]);
  if (ContainerDraft* docker = pod.find(docker_container)) {
    fill_in(*docker, spec["dockerEnv"], spec["dockerdContainerResources"]);
    if (docker->mounts.empty()) {
      docker->mounts.append(spec["dockerVolumeMounts"]);
    }
  }
}

// What the start-up scripts of ARC's images read, and what tells us of any pod's runner. These
// follow the user's variables, and so override them.
void set_environment(ContainerDraft& runner, json::Value spec, Registers registers,
                     const PodOrder& order, const PodDefaults& defaults) {
  std::vector<std::string> labels;
  std::ranges::transform(spec["labels"].items(), std::back_inserter(labels), &json::Value::text);
  const Containers containers = containers_of(spec);
  const auto set_switch = [&](const std::string& variable, bool on) {
    runner.set_variable(variable, on ? "true" : "false");
  };
  runner.set_variable("RUNNER_ORG", spec["organization"].text());
  runner.set_variable("RUNNER_REPO", spec["repository"].text());
  runner.set_variable("RUNNER_ENTERPRISE", spec["enterprise"].text());
  runner.set_variable("RUNNER_LABELS", join(labels, ","));
  runner.set_variable("RUNNER_GROUP", spec["group"].text());
  set_switch("DOCKER_ENABLED",
             containers == Containers::sidecar || containers == Containers::within_runner);
  set_switch("DOCKERD_IN_RUNNER", containers == Containers::within_runner);
  runner.set_variable("GITHUB_URL", order.github_url);
  runner.set_variable("RUNNER_WORKDIR", work_dir_of(spec, registers));
  set_switch("RUNNER_EPHEMERAL", spec["ephemeral"].boolean().value_or(true));
  // The hook writes a Runner's status, and a RunnerSet's pod has no Runner.
  set_switch("RUNNER_STATUS_UPDATE_HOOK",
             defaults.status_update_hook && order.owner.kind == kinds::runner);
  runner.set_variable("GITHUB_ACTIONS_RUNNER_EXTRA_USER_AGENT", std::string(http::user_agent()));
  runner.env.fill_in("RUNNER_NAME", {{"value", order.key.name.str()}});
  const bool is_jit = registers == Registers::just_in_time;
  const Object secret{{"name", suffixed(order.key, secret_suffix).name.str()},
                      {"key", is_jit ? config_key : token_key}};
  runner.env.fill_in(is_jit ? jit_variable : "RUNNER_TOKEN",
                     {{"valueFrom", Object{{"secretKeyRef", secret}}}});
}

// ARC's images copy the runner into a volume. GitHub's needs one only for its work.
void add_runner_volume(PodDraft& pod, json::Value spec, Registers registers) {
  const Object directory{{"medium", spec["volumeStorageMedium"]},
                         {"sizeLimit", spec["volumeSizeLimit"]}};
  if (registers == Registers::by_token) {
    pod.volumes.append_default("runner", {{"emptyDir", directory}});
    pod.runner().mount("runner", "/runner");
  } else if (containers_of(spec) != Containers::kubernetes) {
    pod.volumes.append_default(work_volume, {{"emptyDir", directory}});
    pod.runner().mount(work_volume, work_dir_of(spec, registers));
  }
}

void set_up_runner(PodDraft& pod, json::Value spec, Registers registers,
                   const PodDefaults& defaults) {
  ContainerDraft& runner = pod.runner();
  if (const std::string image = spec["image"].text(); !image.empty() || runner.image.empty()) {
    runner.image = image.empty() ? defaults.runner_image : image;
  }
  runner.fields.try_emplace("imagePullPolicy", "Always");
  if (!lacks_runner_volume(spec)) {
    add_runner_volume(pod, spec, registers);
  }
  if (registers == Registers::just_in_time) {
    set_jit_command(runner);
  }
  pod.fields["restartPolicy"] = "Never";
  if (pod.fields["imagePullSecrets"].parsed().root().items().empty()) {
    json::Array secrets;
    for (const std::string& name : defaults.image_pull_secrets) {
      secrets.emplace_back(Object{{"name", name}});
    }
    pod.fields["imagePullSecrets"] = secrets;
  }
}

// As a StatefulSet does, so that a headless Service gives the pod a name in DNS.
void set_host_names(PodDraft& pod, json::Value spec, const PodOrder& order) {
  constexpr std::size_t max_length = 63;
  for (const auto& [field, name] :
       {std::pair{"hostname", order.key.name.str()}, {"subdomain", spec["serviceName"].text()}}) {
    if (k8s::is_valid_namespace(name) && name.size() <= max_length) {
      pod.fields[field] = name;
    }
  }
}

std::vector<Manifest> add_claims(PodDraft& pod, json::Value spec, const PodOrder& order,
                                 Retention retention) {
  std::vector<Manifest> claims;
  for (const json::Value claim : spec["volumeClaimTemplates"].items()) {
    const std::string volume = claim["metadata"]["name"].text();
    const k8s::ObjectName name(volume + '-' + order.key.name.str());
    pod.volumes.remove(volume);
    pod.volumes.append(volume, {{"persistentVolumeClaim", Object{{"claimName", name.str()}}}});
    claims.push_back({k8s::claim_resource, claim_manifest(name, claim, order, retention)});
  }
  if (containers_of(spec) == Containers::kubernetes && !spec["serviceAccountName"].text().empty()) {
    pod.fields["serviceAccountName"] = spec["serviceAccountName"];
  }
  return claims;
}

std::vector<Manifest> add_account(PodDraft& pod, json::Value spec, const PodOrder& order,
                                  const PodDefaults& defaults) {
  const Rights rights{.runs_job_pods = containers_of(spec) == Containers::kubernetes,
                      .reports_status = defaults.status_update_hook};
  if (!spec["serviceAccountName"].text().empty() ||
      (!rights.runs_job_pods && !rights.reports_status)) {
    return {};
  }
  pod.fields["serviceAccountName"] = order.key.name.str();
  return account_manifests(order, rights);
}

Object pod_metadata(const Template& source, const PodOrder& order, bool has_hooks) {
  k8s::Labels labels = source.labels;
  labels[label::runner] = "";
  // With this, any admission webhook that is left of ARC would put a registration token in the pod.
  if (source.registers == Registers::by_token) {
    labels[label::inject_token] = "true";
  }
  if (source.is_runner_set) {
    labels[label::runner_set] = order.owner.name.str();
    labels[label::template_hash] = source.hash.str();
  } else {
    labels[label::pod_hash] = source.hash.str();
  }
  k8s::Labels annotations = source.annotations();
  if (source.registration && source.registration->credentials) {
    annotations[annotation::credentials] = source.registration->credentials->name.str();
  }
  if (order.issued_id) {
    annotations[mark::issued_id] = std::to_string(order.issued_id->value());
  }
  Object metadata = metadata_of(order.key.name, order.owner, labels, annotations);
  metadata["finalizers"] = pod_finalizers(has_hooks);
  return metadata;
}

}  // namespace

std::string fault_in(json::Value spec, bool is_runner_set, Registers registers) {
  const json::Value pod_spec = pod_spec_in(spec, is_runner_set);
  for (const json::Value holder : {spec, pod_spec}) {
    if (std::string fault = mistyped_field(holder); !fault.empty()) {
      return fault;
    }
  }
  if (registers == Registers::just_in_time) {
    PodDraft pod = PodDraft::from(pod_spec);
    if (!is_runner_set) {
      apply_shorthands(pod, spec);
    }
    if (std::string fault = fault_for_jit(spec, pod, pod.runner()); !fault.empty()) {
      return fault;
    }
  }
  if (containers_of(spec) == Containers::sidecar && lacks_runner_volume(spec)) {
    return "its volumeSizeLimit is 0, but the Docker sidecar needs that volume";
  }
  return containers_of(spec) == Containers::kubernetes
             ? fault_in_container_mode(spec, pod_spec, registers)
             : "";
}

std::vector<std::string> settings_that_arc_ignores(const Template& source) {
  const auto document = json::Document::parse(*source.spec);
  const json::Value spec = document->root();
  std::vector<std::string> ignored;
  // Given any containers, ARC applies these only to one among them that is named docker.
  if (!source.is_runner_set && containers_of(spec) == Containers::sidecar &&
      !spec["containers"].items().empty() &&
      PodDraft::from(spec).find(docker_container) == nullptr) {
    for (const char* field : {"dockerEnv", "dockerVolumeMounts", "dockerdContainerResources"}) {
      if (!spec[field].items().empty() || !spec[field].members().empty()) {
        ignored.emplace_back(field);
      }
    }
  }
  return ignored;
}

Rendering render_pod(const Template& source, const PodOrder& order, const PodDefaults& defaults) {
  const Registers registers = source.registers;
  const PodDefaults fitting =
      registers == Registers::just_in_time ? defaults_for_jit(defaults) : defaults;
  const auto document = json::Document::parse(*source.spec);
  const json::Value spec = document->root();
  PodDraft pod = PodDraft::from(pod_spec_in(spec, source.is_runner_set));
  if (containers_of(spec) == Containers::sidecar && pod.find(docker_container) == nullptr) {
    pod.containers.push_back({.name = std::string(docker_container)});
  }
  if (source.is_runner_set) {
    set_host_names(pod, spec, order);
  } else {
    apply_shorthands(pod, spec);
  }
  Rendering rendering{.needs_token = registers == Registers::by_token &&
                                     !pod.runner().env.has_value("RUNNER_TOKEN")};
  set_up_runner(pod, spec, registers, fitting);
  set_environment(pod.runner(), spec, registers, order, fitting);
  add_container_support(pod, spec, registers, fitting);
  std::ranges::transform(spec["sidecarContainers"].items(), std::back_inserter(pod.containers),
                         ContainerDraft::from);
  rendering.companions = source.is_runner_set ? add_claims(pod, spec, order, source.retention)
                                              : add_account(pod, spec, order, fitting);
  const bool has_hooks = pod.runner().env.has("ACTIONS_RUNNER_CONTAINER_HOOKS");
  rendering.pod =
      Object{{"metadata", pod_metadata(source, order, has_hooks)}, {"spec", pod.json()}};
  return rendering;
}

}  // namespace autoscaler::runners::summerwind
