#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/flags.h"
#include "scaling/settings.h"

namespace autoscaler::scaling {

class Manager;
class Module;

using ModuleFactory = std::function<std::unique_ptr<Module>(Manager&)>;

// What the command line knows of a module.
struct ModuleType {
  struct Controller {
    ControllerName name;    // As --controllers takes it.
    std::string_view does;  // For --help, after the name.
  };

  std::vector<Controller> controllers;
  // Other modules' controllers that need it to be there, though none of its own runs.
  std::vector<ControllerName> needed_by;
  std::vector<Flag> flags;
  // Checks its flags. Each error names the flag, the cause and the fix.
  Result<ModuleFactory> (*configure)(const Flags& flags);
};

}  // namespace autoscaler::scaling
