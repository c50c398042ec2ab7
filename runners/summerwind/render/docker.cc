#include "runners/summerwind/render/docker.h"

#include <algorithm>

#include "k8s/node_labels.h"
#include "runners/summerwind/names.h"
#include "runners/summerwind/render/just_in_time.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

constexpr std::string_view socket_url = "unix:///run/docker.sock";

// A stopping runner may still need Docker, so the daemon waits until the runner has unregistered.
constexpr std::string_view outlast_runner =
    R"(timeout "${RUNNER_GRACEFUL_STOP_TIMEOUT:-15}" sh -c )"
    R"('until [ ! -e /runner/.runner ] && pgrep -x dockerd; do sleep 1; done' || true)";

// Where the runner's files are.
std::string home_of(Registers registers) {
  return registers == Registers::just_in_time ? "/home/runner" : "/runner";
}

struct Daemon {
  std::string mtu;
  std::string mirror;
  // A privileged container would ignore these.
  std::optional<json::Text> selinux;
};

Daemon daemon_of(const PodDraft& pod, json::Value spec, const PodDefaults& defaults) {
  Daemon daemon{.mirror = std::string(spec["dockerRegistryMirror"].string().value_or(
                    defaults.docker_registry_mirror))};
  if (const auto mtu = spec["dockerMTU"].integer()) {
    daemon.mtu = std::to_string(*mtu);
  }
  if (const auto context = pod.fields.find("securityContext"); context != pod.fields.end()) {
    const json::Document parsed = context->second.parsed();
    if (const json::Value options = parsed.root()["seLinuxOptions"]; options.present()) {
      daemon.selinux = options;
    }
  }
  return daemon;
}

// The group that may use the socket is fixed by the runner's image.
std::string docker_gid_for(const std::string& image, Registers registers,
                           const PodDefaults& defaults) {
  if (registers == Registers::just_in_time) {
    return "123";
  }
  const auto names = [&](std::string_view ubuntu) {
    return image.find(ubuntu) != std::string::npos;
  };
  if (names("22.04") || names("24.04")) {
    return "121";
  }
  return names("20.04") ? "1001" : defaults.docker_gid;
}

// A job names its folders to Docker by path, so the daemon must see there what the runner does.
void share(const std::string& volume, const std::string& path, ContainerDraft& runner,
           ContainerDraft& docker) {
  runner.mount(volume, path);
  if (!docker.mount_at(path)) {
    const json::Document mount = runner.mount_at(path).value().parsed();
    json::Object fields = json::object_of(mount.root());
    fields.erase("mountPropagation");  // It may need privileges that the daemon lacks.
    if (fields.contains("subPathExpr")) {
      docker.mount(volume, path);  // Only the runner has the variables.
    } else {
      docker.mounts.append(mount.root()["name"].text(), fields);
    }
  }
}

void fit_sidecar_to_arcs_image(PodDraft& pod) {
  ContainerDraft& docker = *pod.find(docker_container);
  if (!docker.fields["lifecycle"].parsed().root()["preStop"].present()) {
    docker.set_within(
        "lifecycle", "preStop",
        Object{{"exec", Object{{"command", json::Array{"/bin/sh", "-c", outlast_runner}}}}});
  }
  share("runner", "/runner", pod.runner(), docker);
}

void fit_sidecar_to_githubs_image(PodDraft& pod) {
  pod.runner().env.fill_in("RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", {{"value", "120"}});
  share_externals(pod);
}

void add_sidecar(PodDraft& pod, json::Value spec, Registers registers,
                 const PodDefaults& defaults) {
  const Daemon daemon = daemon_of(pod, spec, defaults);
  ContainerDraft& runner = pod.runner();
  ContainerDraft& docker = *pod.find(docker_container);
  docker.image = docker.image.empty() ? defaults.docker_image : docker.image;
  docker.args.insert(docker.args.begin(), {"dockerd", fmt::format("--host={}", socket_url)});
  docker.args.emplace_back("--group=$(DOCKER_GROUP_GID)");
  docker.env.append_default("DOCKER_GROUP_GID",
                            {{"value", docker_gid_for(runner.image, registers, defaults)}});
  if (!daemon.mtu.empty()) {
    docker.set_variable("DOCKERD_ROOTLESS_ROOTLESSKIT_MTU", daemon.mtu);
    docker.args.insert(docker.args.end(), {"--mtu", daemon.mtu});
  }
  if (!daemon.mirror.empty()) {
    docker.args.emplace_back("--registry-mirror=" + daemon.mirror);
  }
  docker.fields.try_emplace("securityContext",
                            daemon.selinux
                                ? Object{{"privileged", false}, {"seLinuxOptions", *daemon.selinux}}
                                : Object{{"privileged", true}});

  runner.env.fill_in("DOCKER_HOST", {{"value", socket_url}});
  const json::Value run_limit = spec["dockerVarRunVolumeSizeLimit"];
  pod.volumes.append_default(work_volume, {{"emptyDir", Object()}});
  pod.volumes.append_default(
      "var-run",
      {{"emptyDir", Object{{"medium", "Memory"},
                           {"sizeLimit", run_limit.present() ? json::Text(run_limit) : "1M"}}}});
  if (registers == Registers::just_in_time) {
    fit_sidecar_to_githubs_image(pod);
  } else {
    fit_sidecar_to_arcs_image(pod);
  }
  share(work_volume, work_dir_of(spec, registers), runner, docker);
  share("var-run", "/run", runner, docker);
}

void add_daemon_within_runner(PodDraft& pod, json::Value spec, const PodDefaults& defaults) {
  const Daemon daemon = daemon_of(pod, spec, defaults);
  ContainerDraft& runner = pod.runner();
  if (!daemon.selinux) {
    runner.set_within("securityContext", "privileged", true);
  }
  if (!daemon.mtu.empty()) {
    runner.set_variable("MTU", daemon.mtu);
  }
  if (!daemon.mirror.empty()) {
    runner.set_variable("DOCKER_REGISTRY_MIRROR", daemon.mirror);
  }
}

void add_container_hooks(PodDraft& pod, json::Value spec, Registers registers) {
  std::erase_if(pod.containers,
                [](const ContainerDraft& container) { return container.name == docker_container; });
  const json::Value claim = spec["workVolumeClaimTemplate"];
  pod.volumes.append(work_volume,
                     {{"ephemeral", Object{{"volumeClaimTemplate", Object{{"spec", claim}}}}}});
  ContainerDraft& runner = pod.runner();
  runner.mount(work_volume, work_dir_of(spec, registers));
  runner.set_variable("ACTIONS_RUNNER_CONTAINER_HOOKS", home_of(registers) + "/k8s/index.js");
  if (registers == Registers::just_in_time) {
    // A new volume is root's, and GitHub's image does nothing about that.
    pod.fields.try_emplace("securityContext", Object{{"fsGroup", 1001}});
  }
  runner.set_variable("ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER", "true");
  for (const auto& [variable, field] : {std::pair{"ACTIONS_RUNNER_POD_NAME", "metadata.name"},
                                        {"ACTIONS_RUNNER_JOB_NAMESPACE", "metadata.namespace"}}) {
    runner.env.append(variable,
                      {{"valueFrom", Object{{"fieldRef", Object{{"fieldPath", field}}}}}});
  }
  const bool on_one_node = std::ranges::any_of(claim["accessModes"].items(), [](json::Value mode) {
    return mode.string() == "ReadWriteOnce";
  });
  runner.set_variable("ACTIONS_RUNNER_REQUIRE_SAME_NODE", fmt::format("{}", on_one_node));
}

}  // namespace

json::Value pod_spec_in(json::Value spec, bool is_runner_set) {
  return is_runner_set ? spec["template"]["spec"] : spec;
}

bool runs_on_windows(json::Value spec) {
  const json::Value pod = spec["template"].present() ? spec["template"]["spec"] : spec;
  return k8s::node_systems_of(pod) == std::vector<std::string>{"windows"};
}

Containers containers_of(json::Value spec) {
  if (spec["containerMode"].string() == "kubernetes") {
    return Containers::kubernetes;
  }
  if (spec["dockerdWithinRunnerContainer"].boolean() == true) {
    return Containers::within_runner;
  }
  // The sidecar is a Linux container.
  return spec["dockerEnabled"].boolean().value_or(!runs_on_windows(spec)) ? Containers::sidecar
                                                                          : Containers::none;
}

std::string work_dir_of(json::Value spec, Registers registers) {
  const std::string given = spec["workDir"].text();
  return given.empty() ? home_of(registers) + "/_work" : given;
}

void add_container_support(PodDraft& pod, json::Value spec, Registers registers,
                           const PodDefaults& defaults) {
  switch (containers_of(spec)) {
    case Containers::sidecar:
      add_sidecar(pod, spec, registers, defaults);
      break;
    case Containers::within_runner:
      add_daemon_within_runner(pod, spec, defaults);
      break;
    case Containers::kubernetes:
      add_container_hooks(pod, spec, registers);
      break;
    case Containers::none:
      break;
  }
}

}  // namespace autoscaler::runners::summerwind
