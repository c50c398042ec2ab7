#include <csignal>
#include <filesystem>

#include "common/text.h"
#include "tests/support/catch.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

struct DemoFixture {
  Child& start(const std::vector<std::string>& arguments) {
    Environment environment = process_environment();
    environment["TMPDIR"] = scratch.path();
    // Neither may be read.
    environment["KUBECONFIG"] = user.write("config", "not: [a kubeconfig");
    environment["GITHUB_TOKEN"] = "not a token";
    std::vector<std::string> command{source_path("scripts/demo")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return demo.emplace(command, environment);
  }

  bool prints(const std::string& text) {
    const auto printed = [&] { return demo->output().find(text) != std::string::npos; };
    loop.eventually([&] { return printed() || demo->exit_code(); }, 10min);
    return printed();
  }

  bool left_nothing() const {
    return std::filesystem::is_empty(scratch.path()) && ::kill(-demo->pid(), 0) != 0;
  }

  TestLoop loop{TestLoop::Time::flowing};
  TempDir scratch;
  TempDir user;
  std::optional<Child> demo;
};

TEST_CASE_METHOD(DemoFixture, "the demo runs to its end and cleans up", "[demo]") {
  const int exit_code = start({}).wait(10min);
  CHECK_THAT(demo->output(), has("replicas: web=2 payments=1 models=1") && has("pods:     web-") &&
                                 has("pods:     none") && has("its runner has gone") &&
                                 has("counts were right"));
  CHECK(exit_code == 0);
  CHECK(left_nothing());
}

TEST_CASE_METHOD(DemoFixture, "a kept demo takes the commands that it suggests, until Ctrl-C",
                 "[demo]") {
  start({"--keep"});
  REQUIRE(prints("Press Ctrl-C"));
  std::string results;
  for (const std::string& line : split(demo->output(), '\n')) {
    if (line.starts_with(scratch.path())) {
      results += run_command({"bash", "-c", line});
    }
  }
  CHECK_THAT(results, has("scaled web by 1") && has("Waits for:") && has("Errors: 0.") &&
                          has("scaled web by -1"));
  demo->signal_group(SIGINT);
  CHECK(demo->wait() == 130);
  CHECK(left_nothing());
}

TEST_CASE_METHOD(DemoFixture, "Ctrl-C while the cluster starts leaves nothing behind", "[demo]") {
  start({});
  REQUIRE(prints("Starting etcd"));
  REQUIRE(loop.eventually([&] {
    const std::filesystem::directory_iterator work(scratch.path());
    return exists(work->path() / "cluster/apiserver.log");
  }));
  demo->signal_group(SIGINT);
  CHECK(demo->wait() == 130);
  CHECK(left_nothing());
}

}  // namespace
}  // namespace autoscaler::test
