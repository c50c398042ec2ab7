#include "common/process.h"

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace autoscaler {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t max_output_bytes = 1U << 20U;

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) {
    pointers.push_back(string.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> start(std::vector<std::string> command, const Environment& environment, int output) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  // Asio's sockets are not close-on-exec, and the program must not hold our listeners open.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command.front().c_str(), &files, nullptr,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    return failure("cannot be run: {}", std::generic_category().message(error));
  }
  return pid;
}

std::string read_until(int input, MonoTime deadline) {
  std::string output;
  std::array<char, 4096> block{};
  while (SteadyClock::now() < deadline && output.size() < max_output_bytes) {
    pollfd readable{.fd = input, .events = POLLIN};
    if (::poll(&readable, 1, 100) <= 0) {
      continue;
    }
    const ssize_t length = ::read(input, block.data(), block.size());
    if (length <= 0) {
      break;
    }
    output.append(block.data(), static_cast<std::size_t>(length));
  }
  return output;
}

Result<> wait_for_exit(pid_t pid, MonoTime deadline) {
  int status = 0;
  while (::waitpid(pid, &status, WNOHANG) == 0) {
    if (SteadyClock::now() >= deadline) {
      ::kill(pid, SIGKILL);
      ::waitpid(pid, &status, 0);
      return Error{"did not finish in time"};
    }
    std::this_thread::sleep_for(2ms);
  }
  if (WIFSIGNALED(status)) {
    return failure("was killed by signal {}", WTERMSIG(status));
  }
  if (WEXITSTATUS(status) != 0) {
    return failure("exited with status {}", WEXITSTATUS(status));
  }
  return Ok{};
}

}  // namespace

Result<std::string> capture_output(const std::vector<std::string>& command,
                                   const Environment& environment, Duration timeout) {
  const MonoTime deadline = SteadyClock::now() + timeout;
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) {
    return failure("cannot be run: {}", std::generic_category().message(errno));
  }
  const auto pid = start(command, environment, pipe[1]);
  ::close(pipe[1]);
  std::string output = pid ? read_until(pipe[0], deadline) : "";
  ::close(pipe[0]);
  if (!pid) {
    return pid.error();
  }
  if (const auto exited = wait_for_exit(*pid, deadline); !exited) {
    return exited.error();
  }
  return output;
}

}  // namespace autoscaler
