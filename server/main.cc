#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <vector>

#include <malloc.h>
#include <sys/resource.h>

#include "server/cli/flag_table.h"
#include "server/commands/commands.h"
#include "server/library_pages.h"
#include "server/modules.h"
#include "server/service.h"

namespace autoscaler::server {
namespace {

constexpr int exit_bug = 1;
constexpr int exit_bad_configuration = 2;

void prepare_process() {
  // A peer that hangs up is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  // One thread does nearly all the allocating, and an arena for each other one reserves 64 MB.
  mallopt(M_ARENA_MAX, 1);
  // A silent name server otherwise costs 5 s for each of a pod's search domains, which is more than
  // a call has. No other thread runs yet.
  setenv("RES_OPTIONS", "timeout:1 attempts:5", 0);
  release_library_pages();
  // The usual soft limit of 1,024 descriptors is below the cap on connections.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// Returns the exit code.
Result<int> run(const std::vector<std::string>& arguments) {
  const Environment environment = process_environment();
  const std::vector<scaling::ModuleType> modules = module_types();
  const auto flags = parse_flags(arguments, environment, service_flags(modules));
  if (!flags) {
    return flags.error();
  }
  if (!flags->text_to_print.empty()) {
    std::fputs(flags->text_to_print.c_str(), stdout);
    return 0;
  }
  const auto config = make_config(*flags, environment, modules);
  if (!config) {
    return config.error();
  }
  prepare_process();
  if (flags->subcommand.empty()) {
    const auto served = serve(*config);
    return served ? Result<int>(0) : served.error();
  }
  const auto report = run_subcommand(*flags, *config);
  if (!report) {
    return report.error();
  }
  std::fputs(report->text.c_str(), stdout);
  return report->exit_code;
}

}  // namespace
}  // namespace autoscaler::server

int main(int argc, char** argv) {
  using namespace autoscaler::server;
  try {
    const auto done = run({argv, argv + argc});
    if (!done) {
      std::fprintf(stderr, "runner-autoscaler: %s\n",
                   autoscaler::printable(done.error().message).c_str());
    }
    return done ? *done : exit_bad_configuration;
  } catch (const std::exception& bug) {
    std::fprintf(stderr, "runner-autoscaler: internal error: %s\n", bug.what());
    // To a subcommand's caller, 1 is an answer.
    return argc > 1 && argv[1][0] != '-' ? exit_bad_configuration : exit_bug;
  }
}
