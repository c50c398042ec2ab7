#pragma once

#include <string>
#include <vector>

#include "common/formats/json_text.h"
#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"

namespace autoscaler::runners::summerwind {

// Why no pod can be made from a Runner's or a RunnerSet's spec, or "". It leaves out the scope, and
// what the API server checks in any pod.
std::string fault_in(json::Value spec, bool is_runner_set, Registers registers);

// The settings of the Docker sidecar that take effect here, and did not under ARC.
std::vector<std::string> settings_that_arc_ignores(const Template& source);

struct PodOrder {
  k8s::ObjectKey key;
  Owner owner;
  std::string github_url;
  std::optional<github::RunnerId> issued_id;  // If it has been registered just in time.
};

struct Manifest {
  k8s::Resource resource;
  json::Text object;
};

struct Rendering {
  json::Text pod;
  bool needs_token = true;
  // These must exist first: its account and role, or its claims.
  std::vector<Manifest> companions;
};

// `source` has no fault.
Rendering render_pod(const Template& source, const PodOrder& order, const PodDefaults& defaults);

}  // namespace autoscaler::runners::summerwind
