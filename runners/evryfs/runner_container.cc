#include "runners/evryfs/runner_container.h"

#include <algorithm>

#include "k8s/codec.h"
#include "runners/lifecycle/pod_codec.h"

namespace autoscaler::runners::evryfs {
namespace {

bool reads(json::Value container, const std::string& secret) {
  const auto names_it = [&](json::Value reference) { return reference["name"].string() == secret; };
  return std::ranges::any_of(container["envFrom"].items(),
                             [&](json::Value source) { return names_it(source["secretRef"]); }) ||
         std::ranges::any_of(container["env"].items(), [&](json::Value variable) {
           return names_it(variable["valueFrom"]["secretKeyRef"]);
         });
}

// evryfs's image passes RUNNER_ARGS to the runner's own setup, which also reads
// ACTIONS_RUNNER_INPUT_*. myoung34's has variables of its own.
class Options {
 public:
  explicit Options(json::Value container)
      : variables_(container["env"]),
        arguments_(split(named(variables_, "RUNNER_ARGS")["value"].text(), ' ')) {}

  json::Value variable(std::string_view name) const { return named(variables_, name); }
  bool has_argument(std::string_view name) const {
    return std::ranges::count(arguments_, name) > 0;
  }

  std::string value(std::string_view argument, std::initializer_list<const char*> variables) const {
    if (const auto given = std::ranges::find(arguments_, argument); arguments_.end() - given > 1) {
      return given[1];
    }
    for (const char* name : variables) {
      if (const std::string text = variable(name)["value"].text(); !trim(text).empty()) {
        return std::string(trim(text));
      }
    }
    return "";
  }

 private:
  json::Value variables_;
  std::vector<std::string> arguments_;
};

constexpr std::array name_variables{"RUNNER_NAME", "ACTIONS_RUNNER_INPUT_NAME"};

bool is_from_pod_name(json::Value variable) {
  return variable["valueFrom"]["fieldRef"]["fieldPath"].string() == "metadata.name";
}

// Kubernetes puts another variable's value in the place of $(NAME).
bool stands_for_pod_name(std::string_view text, const Options& options) {
  return text.starts_with("$(") && text.ends_with(')') &&
         is_from_pod_name(options.variable(text.substr(2, text.size() - 3)));
}

bool is_named_after_pod(const Options& options) {
  if (options.has_argument("--name")) {
    return stands_for_pod_name(options.value("--name", {}), options);
  }
  return std::ranges::any_of(name_variables, [&](const char* name) {
    const json::Value variable = options.variable(name);
    return is_from_pod_name(variable) || stands_for_pod_name(variable["value"].text(), options);
  });
}

std::string misnaming_of(json::Value pod_spec, const Options& options) {
  if (is_named_after_pod(options)) {
    return "";
  }
  for (const char* name : name_variables) {
    const json::Value variable = options.variable(name);
    if (!variable["value"].text().empty() || variable["valueFrom"].present()) {
      return name;
    }
  }
  if (options.variable("RUNNER_NAME_PREFIX").present()) {
    return "RUNNER_NAME_PREFIX";
  }
  if (options.has_argument("--name")) {
    return "--name";
  }
  // Otherwise it takes its host's name.
  if (!pod_spec["hostname"].text().empty()) {
    return "hostname";
  }
  return pod_spec["hostNetwork"].boolean() == true ? "hostNetwork" : "";
}

}  // namespace

RunnerContainer find_runner(json::Value pod_spec, const k8s::ObjectName& pool) {
  const std::vector<json::Value> containers = pod_spec["containers"].items();
  const auto best = std::ranges::max_element(containers, {}, [&](json::Value each) {
    return std::pair(reads(each, pool.str() + secret_suffix), each["name"].string() == "runner");
  });
  const json::Value container = best != containers.end() ? *best : json::Value();
  const Options options(container);
  const std::string ephemeral =
      to_lower(options.value("", {"ACTIONS_RUNNER_INPUT_EPHEMERAL", "EPHEMERAL"}));
  return {.name = container["name"].text(),
          .group = github::GroupName(
              options.value("--runnergroup", {"ACTIONS_RUNNER_INPUT_RUNNERGROUP", "RUNNER_GROUP"})),
          .labels = split(
              options.value("--labels", {"ACTIONS_RUNNER_INPUT_LABELS", "RUNNER_LABELS", "LABELS"}),
              ','),
          .is_ephemeral =
              options.has_argument("--ephemeral") || ephemeral == "true" || ephemeral == "1",
          .is_named_after_pod = is_named_after_pod(options),
          .misnamed_by = misnaming_of(pod_spec, options)};
}

}  // namespace autoscaler::runners::evryfs
