#pragma once

#include <cstdint>

#include "runners/summerwind/render/pod_draft.h"
#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"

// The ways in which a runner's jobs get containers. `spec` is a Runner's or a RunnerSet's.
namespace autoscaler::runners::summerwind {

enum class Containers : std::uint8_t { none, sidecar, within_runner, kubernetes };

inline constexpr const char* work_volume = "work";

json::Value pod_spec_in(json::Value spec, bool is_runner_set);
bool runs_on_windows(json::Value spec);
Containers containers_of(json::Value spec);
std::string work_dir_of(json::Value spec, Registers registers);

// The pod has the runner's image already and, for a sidecar, a container for it.
void add_container_support(PodDraft& pod, json::Value spec, Registers registers,
                           const PodDefaults& defaults);

}  // namespace autoscaler::runners::summerwind
