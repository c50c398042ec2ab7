#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace autoscaler::server {

struct Flag {
  bool is_switch() const { return value_name.empty(); }

  std::string_view group;
  std::string_view name;
  std::string_view value_name;
  std::string_view default_value;
  std::string_view help;
  std::string_view arc_variable;
};

// The group of a subcommand's own flags, which no variable sets.
inline constexpr std::string_view own_group = "Its own flags";

struct Subcommand {
  std::string_view name;
  std::string_view operand;  // What one argument that is no flag may be, if any.
  std::string_view summary;
  std::vector<Flag> flags;
};

std::span<const Flag> service_flags();
const std::vector<Subcommand>& subcommands();

}  // namespace autoscaler::server
