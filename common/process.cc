#include "common/process.h"

#include <span>

#include <boost/asio/io_context.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/readable_pipe.hpp>

// Boost.Process 1.81 forgets to include the first two, and the last.
// clang-format off
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
#include <boost/process/v2/environment.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/stdio.hpp>
#include <boost/process/v2/impl/environment.ipp>
// clang-format on

namespace autoscaler {
namespace {

namespace asio = boost::asio;
namespace process = boost::process::v2;
using boost::system::error_code;

constexpr std::size_t max_output_bytes = 1U << 20U;

// Mends three faults of the launcher in Boost 1.81.
struct LaunchHooks {
  using Launcher = process::posix::default_launcher;

  // It closes only the descriptors above its own pipe, which would leave our listeners open.
  static error_code on_exec_setup(Launcher& launcher, const auto&... /*command*/) {
    for (int descriptor = STDERR_FILENO + 1; descriptor < launcher.fd_whitelist.back();
         ++descriptor) {
      ::close(descriptor);
    }
    return {};
  }

  // It would run our static destructors in the child.
  static void on_exec_error(Launcher& /*launcher*/, const auto&... /*command*/) {
    ::_exit(EXIT_FAILURE);
  }

  // It would leave that child a zombie.
  static void on_error(Launcher& launcher, const auto&... /*command*/) {
    if (launcher.pid > 0) {
      ::waitpid(launcher.pid, nullptr, 0);
    }
  }
};

}  // namespace

Result<std::string> capture_output(const std::vector<std::string>& command,
                                   const Environment& environment, Duration timeout,
                                   const std::stop_token& stop) try {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const std::filesystem::path program = command.front();
  asio::io_context context;
  asio::readable_pipe pipe(context);
  // Its destructor kills a program that is still running.
  process::process child(
      context, program.has_parent_path() ? program : process::environment::find_executable(program),
      std::span(command).subspan(1), process::process_stdio{.in = nullptr, .out = pipe},
      process::process_environment(variables), LaunchHooks());

  std::string output;
  asio::async_read(pipe, asio::dynamic_buffer(output, max_output_bytes),
                   [&](error_code, std::size_t) { pipe.close(); });
  bool exited = false;
  child.async_wait([&](error_code error, int) { exited = !error; });
  const std::stop_callback on_stop(stop, [&context] { context.stop(); });
  context.run_for(timeout);
  if (!exited) {
    return Error{"did not finish in time"};
  }
  if (WIFSIGNALED(child.native_exit_code())) {
    return failure("was killed by signal {}", child.exit_code());
  }
  if (child.exit_code() != 0) {
    return failure("exited with status {}", child.exit_code());
  }
  return output;
} catch (const boost::system::system_error& error) {
  return failure("cannot be run: {}", error.code().message());
}

}  // namespace autoscaler
