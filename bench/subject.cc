#include "bench/subject.h"

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "tests/support/service_process.h"

namespace autoscaler::bench {
namespace {

using SteadyClock = std::chrono::steady_clock;
using test::LocalCluster;

std::uint16_t free_port() {
  boost::asio::io_context context;
  return boost::asio::ip::tcp::acceptor(context, {boost::asio::ip::address_v4::loopback(), 0})
      .local_endpoint()
      .port();
}

std::string loopback(std::uint16_t port) {
  return fmt::format("127.0.0.1:{}", port);
}

// A peer may read all and scale, but make no runners. So it does the same work as our program.
std::string peer_account(const test::TestNamespace& ns) {
  static const std::string kubeconfig = [&] {
    const auto grant = [&](const std::string& name, const std::string& verbs,
                           const std::string& resources) {
      ns.kubectl({"create", "clusterrole", name, "--verb=" + verbs, "--resource=" + resources});
      ns.kubectl({"create", "clusterrolebinding", name, "--clusterrole=" + name,
                  "--serviceaccount=" + ns.name().str() + ":peer"});
    };
    ns.kubectl({"create", "serviceaccount", "peer"});
    grant("peer-reads", "get,list,watch", "*.*");
    grant("peer-scales", "create,patch,update",
          "hra,hra/status,runnerdeployments,runnerdeployments/status,runnersets,events");
    std::ofstream(LocalCluster::instance().file("peer.token"))
        << trim(ns.kubectl({"create", "token", "peer", "--duration=24h"}));
    std::string text = test::file_content(LocalCluster::instance().file("service.kubeconfig"));
    std::string path = LocalCluster::instance().file("peer.kubeconfig");
    std::ofstream(path) << text.replace(text.find("service.token"),
                                        std::string_view("service").size(), "peer");
    return path;
  }();
  return kubeconfig;
}

std::string admin_request(const std::string& method, const std::string& path,
                          const std::string& body) {
  static const std::string token = test::file_content(LocalCluster::instance().file("admin.token"));
  return to_bytes(
      {method,
       path,
       {{"Authorization", "Bearer " + token},
        {"Content-Type", method == "PATCH" ? "application/merge-patch+json" : "application/json"}},
       body});
}

}  // namespace

Subject::Subject(const Plan& plan, const test::TestNamespace& ns, bool tls, Kind kind)
    : port_(free_port()), tls_(tls && (kind == Kind::bare_server || !plan.is_peer())) {
  static const test::Certificate certificate = test::make_certificate();
  // ARC's manager needs these two, for the admission webhooks that nothing calls here.
  const std::string chain =
      files_.write("k8s-webhook-server/serving-certs/tls.crt", certificate.certificate);
  const std::string key = files_.write("k8s-webhook-server/serving-certs/tls.key", certificate.key);
  const std::string account =
      plan.is_peer() ? peer_account(ns) : LocalCluster::instance().file("service.kubeconfig");
  std::vector<std::string> flags{"--webhook-addr=" + loopback(port_)};
  const MonoTime began = SteadyClock::now();
  if (kind == Kind::bare_server) {
    std::vector<std::string> command{BARE_SERVER, std::to_string(port_),
                                     std::string(test::webhook_secret), chain, key};
    command.resize(tls_ ? 5 : 3);
    processes_.emplace_back(command);
  } else if (plan.is_peer()) {
    start(plan.peer_webhook, flags, ns, account);
    if (kind == Kind::whole) {
      start(plan.peer_manager, {fmt::format("--port={}", free_port()), "--github-token=unused"}, ns,
            account);
    }
  } else {
    if (tls_) {
      flags.insert(flags.end(), {"--tls-cert-file=" + chain, "--tls-private-key-file=" + key});
    }
    start(test::service_binary(), flags, ns, account);
  }

  const Load probe = load({delivery_of({.labels = {"no-pool-has-this"}})});
  while (run_load(probe).failed > 0) {
    for (test::Child& process : processes_) {
      if (process.exit_code()) {
        throw std::runtime_error("a program did not start: " + printable(process.output()));
      }
    }
    if (SteadyClock::now() > began + start_limit) {
      throw NoAnswer("a program does not answer: " + printable(processes_.front().output()));
    }
    std::this_thread::sleep_for(2ms);
  }
  seconds_to_ready_ = std::chrono::duration<double>(SteadyClock::now() - began).count();
}

// An orderly stop would first write all that it still owes, which takes seconds with many pools.
Subject::~Subject() {
  signal(SIGKILL);
}

void Subject::signal(int number) const {
  for (const test::Child& process : processes_) {
    process.signal(number);
  }
}

void Subject::start(const std::string& program, std::vector<std::string> flags,
                    const test::TestNamespace& ns, const std::string& account) {
  flags.insert(flags.begin(), {program, "--watch-namespace=" + ns.name().str(), "--log-level=info",
                               "--metrics-addr=" + loopback(free_port())});
  processes_.emplace_back(
      flags, Environment{{"KUBECONFIG", account},
                         {"TMPDIR", files_.path()},
                         {"GITHUB_URL", "http://127.0.0.1:1/"},
                         {"GITHUB_WEBHOOK_SECRET_TOKEN", std::string(test::webhook_secret)}});
}

std::string Subject::url() const {
  return (tls_ ? "https://" : "http://") + loopback(port_);
}

void Subject::paused_during(const std::function<void()>& work) const {
  signal(SIGSTOP);
  work();
  signal(SIGCONT);
}

double Subject::cpu_seconds() const {
  double seconds = 0;
  for (const test::Child& process : processes_) {
    seconds += cpu_seconds_of(process);
  }
  return seconds;
}

double cpu_seconds_of(const test::Child& process) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(process.pid(), &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("a program has stopped: " + printable(process.output()));
  }
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

double Subject::peak_megabytes() const {
  double megabytes = 0;
  for (const test::Child& process : processes_) {
    megabytes += peak_megabytes_of(process);
  }
  return megabytes;
}

double peak_megabytes_of(const test::Child& process) {
  const std::string status = test::file_content(fmt::format("/proc/{}/status", process.pid()));
  return std::stod(status.substr(status.find("VmHWM:") + 6)) * 1024 / 1e6;
}

std::string pool_name(int number) {
  return fmt::format("pool-{}", number);
}

void add_pools(test::TestNamespace& ns, int count, int max_replicas) {
  std::vector<Load::Item> items;
  items.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) {
    const auto create = [&](const k8s::Resource& resource, std::string_view kind,
                            const std::string& spec) {
      return admin_request(
          "POST", resource.collection_path(ns.name()),
          fmt::format(R"({{"apiVersion":"{}","kind":"{}","metadata":{{"name":"{}"}},"spec":{}}})",
                      summerwind::api_version, kind, pool_name(number), spec));
    };
    items.push_back(
        {create(
             summerwind::deployment_resource, "RunnerDeployment",
             fmt::format(
                 R"({{"replicas":0,"template":{{"spec":{{"organization":"acme","labels":["linux","{}"]}}}}}})",
                 pool_name(number))),
         create(
             hra::hra_resource, hra::hra_resource.kind.str(),
             fmt::format(
                 R"({{"scaleTargetRef":{{"name":"{}"}},"minReplicas":0,"maxReplicas":{},"scaleDownDelaySecondsAfterScaleOut":0,
                   "scaleUpTriggers":[{{"githubEvent":{{"workflowJob":{{}}}},"duration":"30m"}}]}})",
                 pool_name(number), max_replicas))});
  }
  if (run_load(api_server_load(std::move(items), 32)).failed > 0) {
    throw std::runtime_error("the pools could not be created");
  }
}

test::JobPayload job_for(int pool, std::int64_t id, const std::string& action) {
  return {.action = action,
          .id = id,
          .labels = {"self-hosted", "linux", pool_name(pool)},
          .runner = action == "completed" ? "runner" : ""};
}

std::string bare_patch(const std::string& path, const std::string& patch) {
  return admin_request("PATCH", path, patch);
}

Load api_server_load(std::vector<Load::Item> items, int connections) {
  return {.port = test::cluster_port(),
          .tls = true,
          .items = std::move(items),
          .connections = connections};
}

std::int64_t writes_so_far(test::TestNamespace& ns, Events events) {
  std::int64_t writes = 0;
  for (const std::string& line : split(ns.call("GET", "/metrics"), '\n')) {
    const auto has = [&](std::string_view text) { return line.find(text) != std::string::npos; };
    if (line.starts_with("apiserver_request_total{") &&
        (has(R"(group="actions.summerwind.dev")") ||
         (events == Events::counted && has(R"(resource="events")"))) &&
        !has(R"(verb="GET")") && !has(R"(verb="LIST")") && !has(R"(verb="WATCH")")) {
      writes += std::llround(std::stod(line.substr(line.rfind(' '))));
    }
  }
  return writes;
}

void let_time_pass(test::TestLoop& loop, Duration length) {
  loop.eventually([] { return false; }, length);
}

void await_rest(const Plan& plan, test::TestLoop& loop, test::TestNamespace& ns) {
  // Longer than ours holds an Event back at first, or than ARC gathers a batch.
  const Duration quiet = plan.is_peer() ? 3500ms : 1200ms;
  const MonoTime give_up = SteadyClock::now() + 1min;
  for (std::int64_t before = -1, writes = writes_so_far(ns);
       writes != before && SteadyClock::now() < give_up;) {
    let_time_pass(loop, quiet);
    before = std::exchange(writes, writes_so_far(ns));
  }
}

}  // namespace autoscaler::bench
