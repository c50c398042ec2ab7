#pragma once

#include <algorithm>
#include <deque>
#include <list>

#include "common/formats/json.h"
#include "tests/support/catch.h"
#include "tests/support/service_process.h"
#include "tests/support/tcp.h"

namespace autoscaler::test {

inline const std::string no_pool = "no horizontalrunnerautoscaler to scale for this github event\n";

// The built binary, a real API server and, if asked for, the GitHub stand-in over HTTPS.
struct Scenario {
  Scenario() = default;
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;

  // Every scenario also checks that the service stops cleanly, with no sanitizer finding.
  ~Scenario() {
    for (ServiceProcess& process : processes) {
      if (!process.child().exit_code()) {
        const int exit_code = process.stop();
        INFO(process.child().output());
        CHECK(exit_code == 0);
      }
      // Only now is the log whole.
      const std::string log = process.child().output();
      for (const std::string& text : never_logged) {
        CHECK_THAT(log, !has(text));
      }
    }
  }

  ServiceProcess& start(ServiceProcess::Options options = {}) {
    return processes.emplace_back(loop, ns, std::move(options));
  }
  ServiceProcess& service() { return processes.back(); }

  // Serves `groups` for acme, and returns the settings that sign in there as the App.
  ServiceProcess::Options with_github(std::vector<FakeGitHub::Group> groups) {
    github.organizations["acme"] = {1, std::move(groups)};
    return serve_github(loop, github, files);
  }

  // The settings of an account that has only the pools' own kinds, much as under ARC's stock role.
  ServiceProcess::Options least_role() const {
    return with_rules({{"get,list,watch,patch", "hra,hra/status,runnerdeployments,runnersets"}});
  }

  // The settings of the account "stock", with these verbs on these resources.
  ServiceProcess::Options with_rules(
      const std::vector<std::pair<std::string, std::string>>& rules) const {
    ns.kubectl({"create", "serviceaccount", "stock"});
    for (int number = 0; const auto& [verbs, resources] : rules) {
      const std::string name = fmt::format("rule-{}", ++number);
      ns.kubectl({"create", "role", name, "--verb=" + verbs, "--resource=" + resources});
      ns.kubectl({"create", "rolebinding", name, "--role=" + name,
                  "--serviceaccount=" + ns.name().str() + ":stock"});
    }
    return as_account("stock");
  }

  // The settings that sign in as a service account of this namespace.
  ServiceProcess::Options as_account(const std::string& name) const {
    const auto& cluster = LocalCluster::instance();
    files.write("service.token", ns.kubectl({"create", "token", name}));
    files.write("ca.crt", file_content(cluster.file("ca.crt")));
    return {.flags = {"--kubeconfig=" +
                      files.write("stock", file_content(cluster.file("service.kubeconfig")))}};
  }

  // Makes this namespace the service's own, so that a Lease of ARC's counts here.
  ServiceProcess::Options at_home(ServiceProcess::Options options = {}) const {
    options.flags.push_back(cluster_at(files, "127.0.0.1", cluster_port(), ns.name().str()));
    return options;
  }

  // Renders a chart for this namespace, and applies that.
  void install(const std::string& release, const std::string& chart,
               const std::vector<std::string>& flags) const;
  // Gives this namespace's account "runner-autoscaler" the roles that our chart has for it alone,
  // under these values.
  void install_roles(const std::string& values) const;
  // The flag that signs in as an account of this namespace, which is then the service's own.
  std::string signed_in_here(const std::string& account = "runner-autoscaler") const;

  void apply(const std::string& yaml) const;
  std::string field(const std::string& object, const std::string& path) const;
  // Waits for a field to have that value, and returns the value that it has.
  std::string await_field(const std::string& object, const std::string& path,
                          const std::string& wanted);
  // It must come to hold. If not, the service's log is shown.
  void await(const std::function<bool()>& condition);
  std::string metrics() { return service().get(service().metrics_url() + "/metrics").body; }
  std::string status() {
    return service().get(service().metrics_url() + "/status?format=json").body;
  }

  struct Ran {
    json::Value json() const { return document->root(); }

    int exit_code;
    std::string output;
    std::shared_ptr<const json::Document> document;  // Null unless the output is JSON.
  };

  // Runs a subcommand, with the settings that start() would give the service.
  Ran run(std::vector<std::string> arguments, ServiceProcess::Options options = {}) {
    arguments.insert(arguments.begin() + 1,
                     "--kubeconfig=" + LocalCluster::instance().file("service.kubeconfig"));
    watch_by_default(options, ns.name());
    arguments.insert(arguments.end(), options.flags.begin(), options.flags.end());
    arguments.insert(arguments.begin(), service_binary());
    options.environment.try_emplace("GITHUB_WEBHOOK_SECRET_TOKEN", webhook_secret);
    options.environment.try_emplace("GITHUB_URL", "https://127.0.0.1:1");
    Child child(arguments, options.environment);
    loop.eventually([&] { return child.exit_code().has_value(); });
    Ran ran{child.wait(0s), child.output()};
    if (auto document = json::Document::parse(ran.output)) {
      ran.document = std::make_shared<json::Document>(std::move(*document));
    }
    return ran;
  }

  // The same with -o json, which must then be all of the output.
  Ran run_json(std::vector<std::string> arguments, ServiceProcess::Options options = {}) {
    arguments.insert(arguments.end(), {"-o", "json"});
    Ran ran = run(std::move(arguments), std::move(options));
    INFO(ran.output);
    REQUIRE(ran.document);
    return ran;
  }

  // Every object here that the service could write, with its version.
  std::string versions() const {
    return ns.kubectl(
        {"get", "hra,runnerdeployments,runnersets,events,leases",
         "--output=jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}"});
  }

  std::string await_event(const std::string& text) {
    std::string events;
    loop.eventually([&] {
      events = ns.call("GET", k8s::event_resource.collection_path(ns.name()));
      return events.find(text) != std::string::npos;
    });
    REQUIRE_THAT(events, has(text));
    return events;
  }

  // The body of the reply, which must be a 200.
  std::string deliver(const JobPayload& job) {
    const http::Response response = service().deliver(job);
    INFO(response.body);
    REQUIRE(response.status == 200);
    return response.body;
  }

  static std::string runner_of(std::int64_t job) { return fmt::format("runner-{}", job); }

  // Sends events such as "Q1 W1 P1 D1", and returns the number of reservations after each. A job
  // starts on a pod of `pool`.
  std::vector<std::size_t> play(const std::string& events, const std::string& pool = "ci") {
    const std::map<char, std::string> actions{
        {'Q', "queued"}, {'W', "waiting"}, {'P', "in_progress"}, {'D', "completed"}};
    std::vector<std::size_t> counts;
    for (const std::string& event : split(events, ' ')) {
      const std::int64_t id = std::stoll(event.substr(1));
      const bool on_runner = event[0] == 'P';
      if (on_runner && pods.insert(id).second) {
        ns.add_pod(runner_of(id), pool);
      }
      deliver({.action = actions.at(event[0]), .id = id, .runner = on_runner ? runner_of(id) : ""});
      counts.push_back(ns.reservations(pool).size());
    }
    return counts;
  }

  // Sends them on that many connections, to each replica in turn. Every reply must be a 200.
  void deliver_together(const std::vector<JobPayload>& jobs, std::size_t connections = 50) {
    std::deque<std::shared_ptr<std::optional<Result<http::Response>>>> replies;
    const auto await_all_but = [&](std::size_t count) {
      for (; replies.size() > count; replies.pop_front()) {
        if (const auto reply = must(loop.finish(replies.front())); reply.status != 200) {
          FAIL(reply.body);
        }
      }
    };
    auto process = processes.begin();
    for (const JobPayload& job : jobs) {
      await_all_but(connections - 1);
      replies.push_back(loop.start(process->begin(job)));
      process = std::next(process) == processes.end() ? processes.begin() : std::next(process);
    }
    await_all_but(0);
  }

  static std::vector<JobPayload> jobs(int count, JobPayload like = {}) {
    std::vector<JobPayload> list;
    for (; std::ssize(list) < count; ++like.id) {
      list.push_back(like);
    }
    return list;
  }

  TestLoop loop{TestLoop::Time::flowing};
  TestNamespace ns{loop};
  FakeGitHub& github = loop.make<FakeGitHub>(loop, app_key().public_key);
  TempDir files;
  std::set<std::int64_t> pods;
  std::set<std::string> never_logged;
  std::list<ServiceProcess> processes;
};

inline const FakeGitHub::Group default_group{.name = "Default", .is_default = true};

using Counts = std::vector<std::size_t>;
using Names = std::vector<std::string>;

}  // namespace autoscaler::test
