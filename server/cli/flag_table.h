#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "scaling/module_type.h"

namespace autoscaler::server {

// The group of a subcommand's own flags, which no variable sets.
inline constexpr std::string_view own_group = "Its own flags";

struct Subcommand {
  std::string_view name;
  std::string_view operand;  // What one argument that is no flag may be, if any.
  std::string_view summary;
  std::vector<Flag> flags;
};

// Those of the service itself, then those of its modules.
std::vector<Flag> service_flags(std::span<const scaling::ModuleType> modules);
const std::vector<Subcommand>& subcommands();

}  // namespace autoscaler::server
