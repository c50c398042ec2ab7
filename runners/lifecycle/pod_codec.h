#pragma once

#include "common/formats/json.h"
#include "runners/lifecycle/pod.h"

// What a kubelet's and a scheduler's words say of a runner's pod.
namespace autoscaler::runners {

struct ContainerNames {
  std::string_view runner;
  std::string_view needed;  // A sidecar that must never exit, such as Docker; or "".
};

// All but its metadata, which it expects, and what its kind reads from its spec.
void read_pod(json::Value object, ContainerNames names, RunnerPod& into);

// Whether its runner has exited. A sidecar can keep the pod Running afterwards.
bool has_exited(json::Value status, std::string_view runner_container);

// Why a pod that has not begun to run is held up, or "".
std::string trouble_of(json::Value status);

// Such as "the container runner ended with exit code 1 (Error)", from "container runner" and its
// terminated state.
std::string describe_exit(std::string_view container, json::Value exit);

// Of the items of a list that have this name, the last, which is the one that counts.
json::Value named(json::Value list, std::string_view name, std::string_view field = "name");

}  // namespace autoscaler::runners
