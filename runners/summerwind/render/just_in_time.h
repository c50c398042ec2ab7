#pragma once

#include "runners/lifecycle/jit_profile.h"
#include "runners/summerwind/render/pod_draft.h"
#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"

// What differs for a runner that is registered just in time, and so runs GitHub's own image. `spec`
// is a Runner's or a RunnerSet's.
namespace autoscaler::runners::summerwind {

inline constexpr const char* jit_variable = "ACTIONS_RUNNER_INPUT_JITCONFIG";

// With any tag or digest.
bool is_githubs_image(std::string_view image);
bool is_arcs_image(std::string_view image);

// Why such a runner cannot be made from it, or "". `runner` has the Runner's shorthands applied.
std::string fault_for_jit(json::Value spec, const PodDraft& pod, const ContainerDraft& runner);

// `source` has no fault.
JitProfile jit_profile_of(const Template& source);

// Without those that only ARC's images can follow.
PodDefaults defaults_for_jit(PodDefaults defaults);

// That image has no entry point of its own.
void set_jit_command(ContainerDraft& runner);

// A job's containers mount the runner's own Node.js by path, so the daemon needs a copy of it.
void share_externals(PodDraft& pod);

}  // namespace autoscaler::runners::summerwind
