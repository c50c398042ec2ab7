#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"
#include "common/time.h"

// Flags and their values, for whatever part declares some.
namespace autoscaler {

struct Flag {
  bool is_switch() const { return value_name.empty(); }

  std::string_view group;
  std::string_view name;
  std::string_view value_name;
  std::string_view default_value;
  std::string help;
  std::string_view arc_variable;
};

// A flag's value as text, and where it came from.
struct Setting {
  // Prefixes the message with the flag or variable that the user has to change.
  Error blame(const Error& error) const { return failure("{}: {}", source, error.message); }

  // For a secret: the value or, if that begins with /, the content of that file. It blocks.
  Result<std::string> value_or_file() const;

  Result<bool> as_switch() const;
  Result<Duration> as_duration() const;  // Not negative.

  // As opposed to having its default.
  bool is_set() const { return !given.empty() || !source.starts_with("--"); }

  std::string value;
  std::string source;
  std::vector<std::string> given;  // Each of its values on the command line.
};

// Every flag's value: from the command line, else RUNNER_AUTOSCALER_<FLAG>, else ARC's variable for
// it, else its default. An empty variable counts as unset.
struct Flags {
  // Asking for a flag that does not exist is a bug, and throws.
  const Setting& operator[](const std::string& name) const { return settings.at(name); }

  std::map<std::string, Setting> settings;
  std::string text_to_print;  // Set by --help and --version, which end the program.
  std::string program;        // The name under which it runs, without its folder.
  std::string subcommand;     // Empty to serve.
  std::string operand;
  std::vector<std::string> unknown_variables;  // They look like ours, and set no flag.
};

}  // namespace autoscaler
