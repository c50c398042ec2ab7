#include "server/cli/flags.h"

#include <algorithm>
#include <cctype>

#include <CLI/CLI.hpp>

#include "common/http/message.h"
#include "server/cli/flag_table.h"

namespace autoscaler::server {
namespace {

constexpr std::string_view variable_prefix = "RUNNER_AUTOSCALER_";

std::string variable_of(const Flag& flag) {
  std::string name(variable_prefix);
  std::ranges::transform(flag.name, std::back_inserter(name), [](char c) {
    return c == '-' ? '_' : static_cast<char>(std::toupper(c));
  });
  return name;
}

bool looks_like_flag_name(std::string_view name) {
  constexpr std::size_t max_length = 40;
  return !name.empty() && name.size() <= max_length && std::ranges::all_of(name, [](char c) {
    return (c >= 'a' && c <= 'z') || c == '8' || c == '-' || c == '_';  // As in k8s.
  });
}

// The NAME of "-NAME" or "--NAME=VALUE", or "".
std::string name_in(const std::string& argument) {
  const auto dashes = argument.starts_with("--") ? 2U : 1U;
  return argument.starts_with('-') ? argument.substr(dashes, argument.find('=') - dashes) : "";
}

// The flags that one command line may use.
struct Grammar {
  const Flag* find(std::string_view name) const {
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    return flag != flags.end() ? &*flag : nullptr;
  }
  std::string subcommand_name() const {
    return std::string(subcommand != nullptr ? subcommand->name : "");
  }

  const Subcommand* subcommand = nullptr;
  std::vector<Flag> flags;
};

Grammar grammar_for(std::span<const std::string> arguments, std::span<const Flag> service_flags) {
  Grammar grammar;
  for (const Subcommand& subcommand : subcommands()) {
    if (arguments.size() > 1 && arguments[1] == subcommand.name) {
      grammar = {&subcommand, subcommand.flags};
    }
  }
  std::ranges::copy(service_flags, std::back_inserter(grammar.flags));
  return grammar;
}

// Subcommands also take kubectl's short flags.
std::string spelled_out(const std::string& argument) {
  if (argument == "-ojson") {
    return "--output=json";
  }
  const std::map<std::string, std::string> long_names{{"f", "filename"},
                                                      {"n", "watch-namespace"},
                                                      {"namespace", "watch-namespace"},
                                                      {"o", "output"}};
  const auto found = long_names.find(name_in(argument));
  return found != long_names.end()
             ? "--" + found->second + argument.substr(std::min(argument.find('='), argument.size()))
             : argument;
}

std::string introduction(const Subcommand* chosen) {
  if (chosen != nullptr) {
    return fmt::format(
        "{}.{}", chosen->summary,
        chosen->operand.empty() ? "" : fmt::format(" It also takes a {}.", chosen->operand));
  }
  std::string text =
      "Scales GitHub Actions runner pools on Kubernetes from workflow_job webhooks.\n\n"
      "With no subcommand, it serves. Each of these has a --help of its own:\n";
  for (const Subcommand& subcommand : subcommands()) {
    text += fmt::format("  {:<10}{}\n", subcommand.name, subcommand.summary);
  }
  return text;
}

std::string help_for(const Grammar& grammar) {
  CLI::App app(introduction(grammar.subcommand),
               std::string(trim("runner-autoscaler " + grammar.subcommand_name())));
  app.footer(
      "Each of the service's flags also reads RUNNER_AUTOSCALER_<FLAG>, such as "
      "RUNNER_AUTOSCALER_LOG_LEVEL.");
  app.get_formatter()->column_width(42);
  app.set_version_flag("--version", std::string(http::user_agent()));
  for (const Flag& flag : grammar.flags) {
    std::string help(flag.help);
    if (!flag.default_value.empty() && !flag.is_switch()) {
      help += fmt::format(" (default {})", flag.default_value);
    }
    if (!flag.arc_variable.empty()) {
      help += fmt::format(" [{}]", flag.arc_variable);
    }
    app.add_option(fmt::format("--{}", flag.name))
        ->description(help)
        ->group(std::string(flag.group))
        ->type_name(std::string(flag.value_name));
  }
  return app.help();
}

struct CommandLine {
  std::map<std::string, std::vector<std::string>, std::less<>> values;  // By flag.
  std::string operand;
  std::string text_to_print;
};

// Returns the value of the flag at `i`, and leaves `i` at the last argument that it took.
Result<std::string> take_value(const Grammar& grammar, const Flag& flag,
                               std::span<const std::string> arguments, std::size_t& i) {
  if (const auto equals = arguments[i].find('='); equals != std::string::npos) {
    return arguments[i].substr(equals + 1);
  }
  if (flag.is_switch()) {
    return std::string("true");
  }
  // An unset shell variable leaves the next flag here, which would make a poor secret.
  if (i + 1 == arguments.size() || grammar.find(name_in(arguments[i + 1])) != nullptr) {
    return failure("--{0} needs a value; write --{0}={1}", flag.name, flag.value_name);
  }
  return arguments[++i];
}

// Reads Go's syntax, which ARC's users have. CLI11 cannot: it refuses "-flag=value", takes the next
// argument as the value of "--flag=", and takes "--switch=" for true.
Result<CommandLine> read_command_line(const Grammar& grammar, std::vector<std::string> arguments) {
  const bool has_subcommand = grammar.subcommand != nullptr;
  if (has_subcommand) {
    std::ranges::transform(arguments, arguments.begin(), spelled_out);
  }
  CommandLine line;
  for (std::size_t i = has_subcommand ? 2 : 1; i < arguments.size(); ++i) {
    const std::string name = name_in(arguments[i]);
    if (has_subcommand && !grammar.subcommand->operand.empty() && line.operand.empty() &&
        !arguments[i].starts_with('-')) {
      line.operand = arguments[i];
      continue;
    }
    if (!looks_like_flag_name(name)) {
      return failure("argument {} is not a flag{}; write --NAME=VALUE, and see --help", i,
                     i == 1 ? " or a subcommand" : "");
    }
    if (name == "h" || name == "help") {
      return CommandLine{.text_to_print = help_for(grammar)};
    }
    if (name == "version") {
      return CommandLine{.text_to_print = fmt::format("{}\n", http::user_agent())};
    }
    const Flag* const flag = grammar.find(name);
    if (flag == nullptr) {
      return failure("there is no flag --{}; see --help", name);
    }
    const auto value = take_value(grammar, *flag, arguments, i);
    if (!value) {
      return value.error();
    }
    line.values[name].push_back(*value);
  }
  return line;
}

Setting from_environment(const Flag& flag, const Environment& environment) {
  for (const std::string& variable : {variable_of(flag), std::string(flag.arc_variable)}) {
    if (const std::string_view value = value_of(environment, variable);
        !value.empty() && flag.group != own_group) {
      return {std::string(value), variable};
    }
  }
  return {std::string(flag.default_value), fmt::format("--{}", flag.name)};
}

std::vector<std::string> unknown_variables(const Environment& environment,
                                           std::span<const Flag> service_flags) {
  std::vector<std::string> unknown;
  for (const auto& [name, value] : environment) {
    // Kubernetes sets these for a Service that has our name.
    const bool is_link = name.find("_PORT") != std::string::npos || name.ends_with("_SERVICE_HOST");
    if (name.starts_with(variable_prefix) && !is_link &&
        std::ranges::count(service_flags, name, variable_of) == 0) {
      unknown.push_back(name);
    }
  }
  return unknown;
}

}  // namespace

Result<Flags> parse_flags(std::span<const std::string> arguments, const Environment& environment,
                          std::span<const Flag> service_flags) {
  const Grammar grammar = grammar_for(arguments, service_flags);
  auto line = read_command_line(grammar, {arguments.begin(), arguments.end()});
  if (!line) {
    for (const Subcommand& late : subcommands()) {
      if (grammar.subcommand == nullptr && std::ranges::count(arguments, late.name) > 0) {
        return failure("put the subcommand first: runner-autoscaler {} --NAME=VALUE", late.name);
      }
    }
    return line.error();
  }
  Flags flags{.text_to_print = line->text_to_print,
              .program = arguments.front().substr(arguments.front().rfind('/') + 1),
              .subcommand = grammar.subcommand_name(),
              .operand = line->operand,
              .unknown_variables = unknown_variables(environment, service_flags)};
  for (const Flag& flag : grammar.flags) {
    const std::string option = fmt::format("--{}", flag.name);
    const auto& given = line->values[std::string(flag.name)];
    Setting& setting = flags.settings[std::string(flag.name)];
    setting =
        given.empty() ? from_environment(flag, environment) : Setting{given.back(), option, given};
    if (flag.value_name == "LIST" && !given.empty()) {
      setting.value = join(given, ",");
    }
  }
  // Under this name it stands in for ARC's webhook server, beside ARC's own autoscaler.
  if (flags.program == "github-webhook-server" && flags["controllers"].given.empty() &&
      value_of(environment, "RUNNER_AUTOSCALER_CONTROLLERS").empty()) {
    flags.settings["controllers"].value = "webhook";
  }
  return flags;
}

}  // namespace autoscaler::server
