#pragma once

#include <string>
#include <vector>

#include "runners/lifecycle/settings.h"

namespace autoscaler::runners::summerwind {

inline constexpr const char* stock_runner_image = "summerwind/actions-runner:latest";

// What a pod gets where its template is silent.
struct PodDefaults {
  std::string runner_image;
  std::string docker_image;
  std::string docker_gid;
  std::string docker_registry_mirror;
  std::vector<std::string> image_pull_secrets;
  bool status_update_hook = false;
};

struct Settings {
  PodDefaults pods;
  LifeSettings life;
};

}  // namespace autoscaler::runners::summerwind
