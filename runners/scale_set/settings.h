#pragma once

#include <string>
#include <vector>

#include "runners/lifecycle/settings.h"

namespace autoscaler::runners::scale_set {

struct Settings {
  LifeSettings life;
  bool all_hosts_are_servers = false;  // Even github.com's names are an Enterprise Server's.
  // A set's labels that begin with one of these do not go to its runners.
  std::vector<std::string> private_label_prefixes;
};

}  // namespace autoscaler::runners::scale_set
