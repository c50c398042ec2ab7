#pragma once

#include <string>

#include "server/cli/config.h"

namespace autoscaler::server {

// What a subcommand prints, and its exit code.
struct Report {
  std::string text;
  int exit_code = 0;
};

// Runs the one that `flags` names. It fails if that could not do its work at all.
Result<Report> run_subcommand(const Flags& flags, const Config& config);

class Invocation;
Result<Report> explain(Invocation& invocation);
Result<Report> doctor(Invocation& invocation);
Result<Report> setup(Invocation& invocation);
Result<Report> report(Invocation& invocation);
Result<Report> send(Invocation& invocation);
Result<Report> release(Invocation& invocation);
Result<Report> handback(Invocation& invocation);

}  // namespace autoscaler::server
