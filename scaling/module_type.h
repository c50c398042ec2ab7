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

// A ModuleType::configure, for a module that is made of the manager and what `read_settings` gives.
template <typename Made, auto read_settings>
Result<ModuleFactory> configure(const Flags& flags) {
  const auto settings = read_settings(flags);
  if (!settings) {
    return settings.error();
  }
  return ModuleFactory([settings = *settings](Manager& manager) {
    return std::make_unique<Made>(manager, settings);
  });
}

// What the command line knows of a module.
struct ModuleType {
  struct Controller {
    ControllerName name;               // As --controllers takes it.
    std::string_view does;             // For --help, after the name.
    bool borrows_credentials = false;  // It registers runners with the service's own.
    bool brings_credentials = false;   // Each of its pools has its own, so it needs none.
    github::Grants app_needs;          // Of a GitHub App, for an organization's pools.
  };

  std::vector<Controller> controllers;
  // Other modules' controllers that need it to be there, though none of its own runs.
  std::vector<ControllerName> needed_by;
  std::vector<Flag> flags;
  // Checks its flags. Each error names the flag, the cause and the fix.
  Result<ModuleFactory> (*configure)(const Flags& flags);
  // If set, it first gives the service's own flags the values of those that another program has.
  void (*translate)(Flags& flags) = nullptr;
};

}  // namespace autoscaler::scaling
