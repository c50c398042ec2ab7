#include "tests/support/service_process.h"

#include <csignal>

#include "common/formats/json.h"
#include "server/http/listener.h"
#include "tests/support/tcp.h"

namespace autoscaler::test {

std::string service_binary() {
  const std::string chosen(value_of(process_environment(), "TEST_BINARY"));
  return chosen.empty() ? SERVICE_BINARY : chosen;
}

void watch_by_default(ServiceProcess::Options& options, const k8s::Namespace& ns) {
  if (std::ranges::none_of(options.flags, [](const std::string& flag) {
        return flag.starts_with("--watch-namespace");
      })) {
    options.flags.push_back("--watch-namespace=" + ns.str());
  }
}

ServiceProcess::ServiceProcess(TestLoop& loop, TestNamespace& ns, Options options)
    : loop_(loop), transport_(ns.transport()) {
  static const Certificate tls = make_certificate();
  connection_ = std::make_shared<http::ConnectionOptions>(
      http::ConnectionOptions{.authorities = tls.certificate, .trust_system_authorities = false});
  std::vector<std::string> command{
      options.program,
      "--kubeconfig=" + LocalCluster::instance().file("service.kubeconfig"),
      "--webhook-addr=127.0.0.1:0",
      "--metrics-addr=127.0.0.1:0",
      "--tls-cert-file=" + files_.write("tls.crt", tls.certificate),
      "--tls-private-key-file=" + files_.write("tls.key", tls.key),
      "--log-format=json"};
  watch_by_default(options, ns.name());
  command.insert(command.begin(), options.wrapper.begin(), options.wrapper.end());
  command.insert(command.end(), options.flags.begin(), options.flags.end());
  options.environment.try_emplace("GITHUB_WEBHOOK_SECRET_TOKEN", webhook_secret);
  // Whatever credentials a test gives, nothing may go to the real GitHub.
  options.environment.try_emplace("GITHUB_URL", "https://127.0.0.1:1");
  child_ = std::make_unique<Child>(command, options.environment);

  const auto listening = json::Document::parse(await_log(R"("msg":"listening")"));
  webhook_url_ = listening->root()["webhook"].text();
  metrics_url_ = listening->root()["metrics"].text();
  if (options.await_ready) {
    await_log(R"("msg":"ready")");
  }
}

Task<Result<http::Response>> ServiceProcess::begin(http::Request request) {
  return transport_.send(std::move(request), {.connection = connection_, .timeout = 30s});
}

Task<Result<http::Response>> ServiceProcess::begin(const JobPayload& job) {
  return begin(signed_delivery(webhook_url_, job.json()));
}

http::Response ServiceProcess::send(http::Request request) {
  const auto response = loop_.run(begin(std::move(request)));
  if (!response) {
    throw std::runtime_error(response.error().message + '\n' + child_->output());
  }
  return *response;
}

http::Response ServiceProcess::deliver(const JobPayload& job) {
  return send(signed_delivery(webhook_url_, job.json()));
}

std::int64_t ServiceProcess::metric(const std::string& sample) {
  const std::string prefix = "runner_autoscaler_" + sample + ' ';
  for (const std::string& line : split(get(metrics_url_ + "/metrics").body, '\n')) {
    if (line.starts_with(prefix)) {
      return std::stoll(line.substr(prefix.size()));
    }
  }
  throw std::runtime_error("there is no metric " + sample);
}

std::string ServiceProcess::await_log(const std::string& text) {
  std::string found;
  loop_.eventually([&] {
    const bool exited = child_->exit_code().has_value();
    const std::string log = child_->output();
    const auto at = log.find(text);
    if (const auto end = log.find('\n', at); end != std::string::npos) {
      const auto start = log.rfind('\n', at) + 1;
      found = log.substr(start, end - start);
    }
    return exited || !found.empty();
  });
  if (found.empty()) {
    throw std::runtime_error(fmt::format("no line with {} in:\n{}", text, child_->output()));
  }
  return found;
}

int ServiceProcess::stop() {
  child_->signal(SIGTERM);
  loop_.eventually([&] { return child_->exit_code().has_value(); });
  return child_->wait(0s);
}

ServiceProcess::Options serve_github(TestLoop& loop, FakeGitHub& github, const TempDir& files) {
  static const Certificate tls = make_certificate();
  auto& listener = loop.make<server::Listener>(loop, server::Limits(),
                                               std::bind_front(&FakeGitHub::handle, &github));
  listener.set_tls(*server::make_tls_context(tls.certificate, tls.key));
  return {
      .flags = {"--github-ca-file=" + files.write("github.crt", tls.certificate)},
      .environment = {{"GITHUB_ENTERPRISE_URL", "https://" + listener.listen({"127.0.0.1"})->str()},
                      {"GITHUB_APP_ID", std::string(FakeGitHub::app_id)},
                      {"GITHUB_APP_PRIVATE_KEY", app_key().private_key}}};
}

std::string cluster_at(const TempDir& files, const std::string& host, std::uint16_t port,
                       const std::string& own_namespace) {
  const auto& cluster = LocalCluster::instance();
  const std::string kubeconfig =
      fmt::format(R"(current-context: x
contexts: [{{name: x, context: {{cluster: c, user: u, namespace: {}}}}}]
clusters: [{{name: c, cluster: {{server: "https://{}:{}", certificate-authority: {}}}}}]
users: [{{name: u, user: {{tokenFile: {}}}}}]
)",
                  own_namespace, host, port, cluster.file("ca.crt"), cluster.file("service.token"));
  return "--kubeconfig=" + files.write("kubeconfig", kubeconfig);
}

std::uint16_t cluster_port() {
  return port_of(LocalCluster::instance().config().server);
}

}  // namespace autoscaler::test
