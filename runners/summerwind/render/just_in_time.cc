#include "runners/summerwind/render/just_in_time.h"

#include "github/actions/platform_labels.h"
#include "k8s/codec.h"
#include "k8s/node_labels.h"
#include "runners/summerwind/render/docker.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view githubs_image = "ghcr.io/actions/actions-runner";

bool has_command(const ContainerDraft& container) {
  const auto command = container.fields.find("command");
  return command != container.fields.end() && !command->second.parsed().root().items().empty();
}

}  // namespace

bool is_githubs_image(std::string_view image) {
  return image.substr(0, image.find_first_of(":@")) == githubs_image;
}

bool is_arcs_image(std::string_view image) {
  return image.starts_with("summerwind/actions-runner") ||
         image.starts_with("ghcr.io/actions-runner-controller/");
}

std::string fault_for_jit(json::Value spec, const PodDraft& pod, const ContainerDraft& runner) {
  for (const char* variable : {"RUNNER_NAME", "RUNNER_TOKEN", jit_variable}) {
    if (runner.env.has_value(variable)) {
      return fmt::format("it sets {}, but the service names and registers a just-in-time runner",
                         variable);
    }
  }
  for (const auto& [fields, list] :
       {std::pair{&runner.fields, "command"}, {&pod.fields, "initContainers"}}) {
    if (fields->contains(list) && !fields->at(list).parsed().root().is_array()) {
      return fmt::format("its {} must be a list", list);
    }
  }
  if (has_command(runner)) {
    return "";
  }
  if (runs_on_windows(spec)) {
    return "a just-in-time runner on Windows needs a command for its container `runner`";
  }
  return containers_of(spec) == Containers::within_runner
             ? "GitHub's image starts no Docker, so with dockerdWithinRunnerContainer a "
               "just-in-time runner needs a command that does"
             : "";
}

JitProfile jit_profile_of(const Template& source) {
  const auto document = json::Document::parse(*source.spec);
  const json::Value spec = document->root();
  const json::Value pod = pod_spec_in(spec, source.is_runner_set);
  std::vector<github::Label> labels;
  // An entry may hold several, as it may for a runner that registers itself.
  for (std::string& name : split(join(k8s::decode_texts(spec["labels"]), ","), ',')) {
    labels.emplace_back(std::move(name));
  }
  github::add_platform_labels(labels, k8s::node_systems_of(pod), k8s::node_architectures_of(pod));
  return {*source.registration, source.group, std::move(labels),
          work_dir_of(spec, source.registers)};
}

PodDefaults defaults_for_jit(PodDefaults defaults) {
  if (defaults.runner_image == stock_runner_image) {
    defaults.runner_image = fmt::format("{}:latest", githubs_image);
  }
  defaults.status_update_hook = false;
  return defaults;
}

void set_jit_command(ContainerDraft& runner) {
  if (!has_command(runner)) {
    runner.fields["command"] = Array{"/home/runner/run.sh"};
  }
  // Otherwise an outdated runner exits with 0.
  runner.env.fill_in("ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE", {{"value", "1"}});
}

void share_externals(PodDraft& pod) {
  const std::string folder = "/home/runner/externals";
  const std::string volume = "runner-externals";
  ContainerDraft& docker = *pod.find(docker_container);
  if (docker.mount_at(folder)) {
    return;
  }
  pod.volumes.append_default(volume, {{"emptyDir", Object()}});
  docker.mount(volume, folder);

  const ContainerDraft& runner = pod.runner();
  ContainerDraft copier{.name = "copy-externals",
                        .image = runner.image,
                        .fields = {{"command", Array{"cp", "-R", folder + "/.", "/externals"}}}};
  copier.mount(volume, "/externals");
  // A quota or a policy asks the same of every container.
  for (const char* field : {"imagePullPolicy", "resources", "securityContext"}) {
    if (const auto own = runner.fields.find(field); own != runner.fields.end()) {
      copier.fields.insert(*own);
    }
  }
  Array first = json::array_of(pod.fields["initContainers"].parsed().root());
  first.push_back(copier.json());
  pod.fields["initContainers"] = first;
}

}  // namespace autoscaler::runners::summerwind
