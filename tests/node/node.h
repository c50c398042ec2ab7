#pragma once

#include "tests/support/catch.h"
#include "tests/support/fake_actions.h"
#include "tests/support/fake_scale_sets.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {

using Names = std::vector<std::string>;

// The node that scripts/local-node runs this program on, with the chart installed, and the GitHub
// stand-in that the service and the runners' containers talk to. It is shared by the whole run.
class Node {
 public:
  // Only the first call decides whether the chart is installed.
  enum class Chart : std::uint8_t { installed, none };
  static Node& instance(Chart chart = Chart::installed);

  // The stand-in keeps serving while these run. The first must succeed, and returns its output.
  std::string run(Names command);
  int await_exit(Child& child);
  // With kubectl and helm set up for this cluster.
  std::string shell(const std::string& commands, const TempDir& folder);

  // A job ends only when its runner's own process next calls, so one that was killed never does.
  void let_finish(std::int64_t job) { may_finish_.insert(job); }

  // A pull of the first and a call to the second last for as long as `is_slow`.
  static constexpr std::string_view slow_image = "localhost:5000/slow:1";
  static constexpr std::string_view slow_url = "http://10.88.0.1:8000/slow";
  bool is_slow = false;

  TestLoop loop{TestLoop::Time::flowing};
  FakeGitHub& github = loop.make<FakeGitHub>(loop, "");
  FakeActions& actions = loop.make<FakeActions>(loop, github);
  FakeScaleSets& sets = loop.make<FakeScaleSets>(loop, github, actions);
  int undelivered = 0;
  Names failed_deliveries;  // As at GitHub, each gets one try.

 private:
  explicit Node(Chart chart);
  Task<http::Response> handle(http::Request request);
  http::Response serve_runner(const std::string& call, const std::string& query);
  Task<> deliver(JobPayload event);

  http::Transport& transport_;
  std::string webhook_url_;
  std::set<std::int64_t> may_finish_;
};

// A namespace on that node. It checks that no job was killed, and no delivery lost.
struct OnNode {
  OnNode();
  ~OnNode();
  OnNode(const OnNode&) = delete;
  OnNode& operator=(const OnNode&) = delete;

  Names kubectl_command(Names arguments) const;
  std::string kubectl(Names arguments) { return node.run(kubectl_command(std::move(arguments))); }
  void apply(const std::string& yaml);
  // Its runners have its name as their label. `pod` is members of its pod's spec, in flow style.
  void add_deployment(const std::string& name, int replicas, const std::string& pod = "");
  void add_hra(const std::string& name, const std::string& kind, int minimum);

  std::string field(const std::string& object, const std::string& path);
  // Waits until kubectl's output is as wanted.
  void await_output(const Names& arguments,
                    const std::function<bool(const std::string&)>& is_wanted);
  void await_field(const std::string& object, const std::string& path, const std::string& wanted);
  void await_event(const std::string& text);
  void await(const std::function<bool()>& condition);

  // The first returns the job's id, and the second waits for its runner.
  std::int64_t queue_job(const std::string& label);
  std::string runner_of(std::int64_t job);
  void finish(std::int64_t job);

  Node& node = Node::instance();
  std::string ns;
  TempDir files;
};

}  // namespace autoscaler::test
