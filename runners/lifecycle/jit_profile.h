#pragma once

#include <string>
#include <vector>

#include "runners/lifecycle/registration.h"

namespace autoscaler::runners {

// What a runner is registered with just in time, but for its name. A template's runners share it.
struct JitProfile {
  RegistrationScope registration;
  github::GroupName group;
  std::vector<github::Label> labels;
  std::string work_folder;

  auto operator<=>(const JitProfile&) const = default;
};

// A registration that was made just in time.
struct Issued {
  RegistrationScope registration;
  github::RunnerId id;

  bool operator==(const Issued&) const = default;
};

}  // namespace autoscaler::runners
