#include "server/commands/commands.h"

#include <map>

#include "server/commands/invocation.h"

namespace autoscaler::server {

Result<Report> run_subcommand(const Flags& flags, const Config& config) {
  const bool has_csv = flags.subcommand == "report";
  if (const auto output = flags.settings.find("output"); output != flags.settings.end()) {
    if (const std::string& format = output->second.value;
        format != "text" && format != "json" && !(has_csv && format == "csv")) {
      return output->second.blame(
          {has_csv ? "it must be text, json or csv" : "it must be text or json"});
    }
  }
  // The service's log would repeat what the report says, so it must be asked for.
  std::optional<log::Output> log;
  if (!flags["log-level"].given.empty()) {
    log.emplace(config.log_level, config.log_format);
  }
  const std::map<std::string, Result<Report> (*)(Invocation&)> subcommands{
      {"explain", explain}, {"doctor", doctor},   {"setup", setup},      {"report", report},
      {"send", send},       {"release", release}, {"handback", handback}};
  Invocation invocation(flags, config);
  return subcommands.at(flags.subcommand)(invocation);
}

}  // namespace autoscaler::server
