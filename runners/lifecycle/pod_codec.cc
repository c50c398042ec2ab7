#include "runners/lifecycle/pod_codec.h"

#include <algorithm>

#include "common/text.h"
#include "k8s/codec.h"
#include "runners/lifecycle/marks_codec.h"

namespace autoscaler::runners {
namespace {

constexpr std::size_t max_message_bytes = 400;

std::string described(json::Value state) {
  const std::string message = state["message"].text();
  return state["reason"].text() + (message.empty() ? "" : ": ") + message;
}

std::string described_exit(std::string_view sort, json::Value container) {
  return describe_exit(fmt::format("{} {}", sort, container["name"].text()),
                       container["state"]["terminated"]);
}

bool has_failed(json::Value container) {
  return container["state"]["terminated"]["exitCode"].integer().value_or(0) != 0;
}

std::string ending_of(json::Value object, json::Value runner) {
  const json::Value status = object["status"];
  for (const json::Value init : status["initContainerStatuses"].items()) {
    // One that is restarted is a sidecar, which ends with its pod.
    const json::Value spec = named(object["spec"]["initContainers"], init["name"].text());
    if (has_failed(init) && spec["restartPolicy"].string() != "Always") {
      return described_exit("init container", init);
    }
  }
  std::vector<std::string> parts{printable(described(status), max_message_bytes)};
  if (runner["state"]["terminated"].present()) {
    parts.push_back(described_exit("container", runner));
  }
  std::erase(parts, "");
  return parts.empty() ? "its pod is " + status["phase"].text() : join(parts, "; ");
}

// A sidecar of the user's may be meant to finish. One that fails at once in every pod is evidently
// not needed, and replacing its runners would only leave the pool empty.
std::string dead_sidecar_of(json::Value status, ContainerNames names) {
  constexpr std::chrono::seconds shortest_service = 10s;
  for (const json::Value container : status["containerStatuses"].items()) {
    const json::Value exit = container["state"]["terminated"];
    const auto began = k8s::decode_time(exit["startedAt"]);
    const bool has_served =
        began && k8s::decode_time(exit["finishedAt"]) >= *began + shortest_service;
    const auto name = container["name"].string();
    if (exit.present() && name != names.runner &&
        (name == names.needed || (has_failed(container) && has_served))) {
      return described_exit("container", container);
    }
  }
  return "";
}

// As opposed to a pod that no node would ever take, as for its selector.
bool is_want_of_room(std::string_view message) {
  return std::ranges::any_of(
      std::array{"Insufficient ", "Too many pods", "free ports", "anti-affinity",
                 "available persistent volumes", "max volume count"},
      [&](std::string_view sign) { return message.find(sign) != std::string_view::npos; });
}

void read_placement(json::Value object, RunnerPod& pod) {
  const json::Value conditions = object["status"]["conditions"];
  const json::Value scheduled = named(conditions, "PodScheduled", "type");
  pod.node = k8s::ObjectName(object["spec"]["nodeName"].text());
  // A status that only a kubelet writes is as good a sign as a node's name.
  if (!pod.node.empty() || pod.started) {
    pod.bound = k8s::decode_time(scheduled["lastTransitionTime"]).value_or(pod.created);
  } else {
    pod.lacks_room = is_want_of_room(scheduled["message"].text());
  }
  if (const json::Value target = named(conditions, "DisruptionTarget", "type");
      target["status"].string() == "True") {
    pod.disruption = printable(described(target), max_message_bytes);
  }
}

}  // namespace

std::string describe_exit(std::string_view container, json::Value exit) {
  const std::string cause(trim(described(exit)));
  return printable(
      fmt::format("the {} ended with exit code {}{}", container,
                  exit["exitCode"].integer().value_or(0), cause.empty() ? "" : " (" + cause + ')'),
      max_message_bytes);
}

json::Value named(json::Value list, std::string_view name, std::string_view field) {
  json::Value last;
  for (const json::Value item : list.items()) {
    last = item[field].string() == name ? item : last;
  }
  return last;
}

bool has_exited(json::Value status, std::string_view runner_container) {
  const auto phase = status["phase"].string();
  return phase == "Succeeded" || phase == "Failed" ||
         named(status["containerStatuses"], runner_container)["state"]["terminated"].present();
}

std::string trouble_of(json::Value status) {
  if (const json::Value scheduled = named(status["conditions"], "PodScheduled", "type");
      scheduled["status"].string() == "False") {
    return described(scheduled);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json::Value container : status[list].items()) {
      const json::Value waiting = container["state"]["waiting"];
      // "CrashLoopBackOff" does not say which container fails, or how.
      const json::Value exit = container[waiting.present() ? "lastState" : "state"]["terminated"];
      if (list == std::string_view("initContainerStatuses") &&
          exit["exitCode"].integer().value_or(0) != 0) {
        return describe_exit("init container " + container["name"].text(), exit);
      }
      if (waiting.present()) {
        return described(waiting);
      }
    }
  }
  return status["phase"].string() == "Pending" ? "Pending" : "";
}

void read_pod(json::Value object, ContainerNames names, RunnerPod& into) {
  const json::Value status = object["status"];
  const json::Value runner = named(status["containerStatuses"], names.runner);
  const json::Value state = runner["state"];
  const json::Value exit = state["terminated"];
  // A sidecar that cannot start keeps the pod Pending, though its runner may take a job.
  if (state["running"].present() || exit.present() ||
      (status["phase"].string() == "Running" && !state["waiting"].present())) {
    into.started = k8s::decode_time((exit.present() ? exit : state["running"])["startedAt"])
                       .value_or(k8s::decode_time(status["startTime"]).value_or(into.created));
  }
  // The grace period becomes 0 once the kubelet is done with the pod, or is overruled.
  into.stopped = has_exited(status, names.runner) ||
                 object["metadata"]["deletionGracePeriodSeconds"].integer() == 0;
  if (exit.present() ? exit["exitCode"].integer() == 0 : status["phase"].string() == "Succeeded") {
    into.exited =
        k8s::decode_time(exit["finishedAt"]).value_or(into.started.value_or(into.created));
  }
  into.ending = into.stopped ? ending_of(object, runner) : "";
  into.dead_sidecar = dead_sidecar_of(status, names);
  into.trouble = printable(trouble_of(status), max_message_bytes);
  const std::string delay = state["waiting"]["reason"].text();
  into.cannot_start = !delay.empty() && delay != "ContainerCreating" && delay != "PodInitializing";
  read_placement(object, into);
  read_marks(object, into);
}

}  // namespace autoscaler::runners
