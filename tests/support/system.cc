#include "tests/support/system.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/text.h"

namespace autoscaler::test {

namespace fs = std::filesystem;

void prepare_process() {
  std::signal(SIGPIPE, SIG_IGN);
  for (const char* name :
       {"http_proxy", "https_proxy", "all_proxy", "HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"}) {
    ::unsetenv(name);
  }
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

std::string source_path(const std::string& relative) {
  return SOURCE_DIR "/" + relative;
}

std::optional<std::string> external_data(const std::string& relative) {
  const std::string path = EXTERNAL_TEST_DATA "/" + relative;
  return fs::exists(path) ? std::optional(path) : std::nullopt;
}

std::string file_content(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + path);
  }
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

TempDir::TempDir() : path_(fs::temp_directory_path() / "runner-autoscaler-test.XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw std::runtime_error("cannot make " + path_);
  }
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, const std::string& content) const {
  const fs::path path = *this / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path.string() + ".new", std::ios::binary) << content;
  fs::rename(path.string() + ".new", path);
  return path;
}

std::string TempDir::write_script(const std::string& name, const std::string& body) const {
  std::string path = write(name, "#!/bin/sh\n" + body + '\n');
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

Child::Child(std::vector<std::string> command, Environment environment) {
  environment.try_emplace("PATH", value_of(process_environment(), "PATH"));
  environment.try_emplace("HOME", folder_.path());
  for (const auto& [name, value] : environment) {
    command.insert(command.begin(), fmt::format("{}={}", name, value));
  }
  command.insert(command.begin(), {"/usr/bin/env", "-i"});
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& s) { return s.data(); });

  const int output = ::open(folder_.write("output", "").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  pid_ = ::fork();
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::setpgid(0, 0);
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGHUP, SIG_DFL);
    ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
    ::closefrom(STDERR_FILENO + 1);
    ::execv(arguments.front(), arguments.data());
    ::_exit(127);
  }
  ::close(output);
  if (pid_ < 0) {
    throw std::runtime_error("cannot fork");
  }
}

Child::~Child() {
  if (!exit_code()) {
    signal(SIGTERM);
    wait(15s);
  }
}

void Child::signal(int number) const {
  if (!exit_code_) {
    ::kill(pid_, number);
  }
}

void Child::signal_group(int number) const {
  if (!exit_code_) {
    ::kill(-pid_, number);
  }
}

std::optional<int> Child::exit_code() {
  if (int status = 0; !exit_code_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_;
}

int Child::wait(Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (true) {
    if (const auto code = exit_code()) {
      return *code;
    }
    if (std::chrono::steady_clock::now() > deadline) {
      signal_group(SIGKILL);
    }
    std::this_thread::sleep_for(2ms);
  }
}

std::string run_command(std::vector<std::string> command) {
  const std::string name = command.front();
  Child child(std::move(command));
  if (child.wait() != 0) {
    throw std::runtime_error(name + " failed: " + child.output());
  }
  return child.output();
}

std::string deploy_tool(const std::string& name) {
  static const std::string folder = [] {
    Child script({source_path("scripts/install-deploy-tools")}, process_environment());
    if (script.wait(10min) != 0) {
      throw std::runtime_error(script.output());
    }
    return split(script.output(), '\n').back();
  }();
  return folder + '/' + name;
}

std::vector<std::string> browser_command(const TempDir& profile, const std::string& url) {
  return {"sh",
          "-c",
          R"(exec "$@" 2>/dev/null)",
          "sh",
          "chromium",
          "--headless",
          "--no-sandbox",
          "--disable-gpu",
          "--disable-quic",
          "--no-first-run",
          "--disable-background-networking",
          "--disable-component-update",
          "--disable-sync",
          "--no-proxy-server",
          "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
          "--virtual-time-budget=10000",
          "--user-data-dir=" + profile.path(),
          "--dump-dom",
          url};
}

std::vector<std::string> commands_in(const std::string& page,
                                     const std::map<std::string, std::string>& placeholders) {
  const std::string text = file_content(source_path("docs/" + page));
  const std::string opening = "```sh\n";
  std::vector<std::string> blocks;
  for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    std::string& block = blocks.emplace_back(text.substr(at, text.find("```", at) - at));
    for (const auto& [placeholder, value] : placeholders) {
      block = std::regex_replace(block, std::regex(placeholder), value);
    }
  }
  return blocks;
}

std::size_t count_of(const std::string& part, const std::string& text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

std::set<std::string> matches_of(const std::string& pattern, const std::string& text) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1),
          std::sregex_token_iterator()};
}

const KeyPair& app_key() {
  static const KeyPair pair = [] {
    const TempDir dir;
    run_command({"openssl", "genrsa", "-traditional", "-out", dir / "key", "2048"});
    return KeyPair{file_content(dir / "key"),
                   run_command({"openssl", "pkey", "-pubout", "-in", dir / "key"})};
  }();
  return pair;
}

Certificate make_certificate() {
  const TempDir dir;
  run_command({"openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
               "ec_paramgen_curve:P-256", "-subj", "/CN=test", "-addext",
               "subjectAltName=IP:127.0.0.1,DNS:github.test", "-keyout", dir / "key", "-out",
               dir / "crt"});
  return {file_content(dir / "crt"), file_content(dir / "key")};
}

}  // namespace autoscaler::test
