#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/deliveries.h"
#include "tests/support/fake_github.h"
#include "tests/support/local_cluster.h"

namespace autoscaler::test {

// The binary of this build, unless TEST_BINARY names another.
std::string service_binary();

// The built binary, serving HTTPS on loopback for one namespace, as the account in
// deploy/rbac.yaml. Failures throw.
class ServiceProcess {
 public:
  struct Options {
    std::vector<std::string> flags;  // They override the usual ones.
    Environment environment;
    std::vector<std::string> wrapper;  // A command that runs the binary, such as prlimit.
    bool await_ready = true;
    std::string program = service_binary();
  };

  ServiceProcess(TestLoop& loop, TestNamespace& ns, Options options);

  const std::string& webhook_url() const { return webhook_url_; }
  const std::string& metrics_url() const { return metrics_url_; }
  const TempDir& files() const { return files_; }  // It holds tls.crt and tls.key.
  Child& child() { return *child_; }

  Task<Result<http::Response>> begin(http::Request request);
  Task<Result<http::Response>> begin(const JobPayload& job);
  http::Response send(http::Request request);
  http::Response get(const std::string& url) { return send({.url = url}); }
  http::Response deliver(const JobPayload& job);

  // The value of a sample, named without the prefix, such as `writes_total{kind="ledger"}`.
  std::int64_t metric(const std::string& sample);

  // Waits for a line of the log that holds `text`, and returns it.
  std::string await_log(const std::string& text);

  // Ends it with SIGTERM and returns the exit code, which a sanitizer's finding makes non-zero.
  int stop();

 private:
  TestLoop& loop_;
  http::Transport& transport_;
  TempDir files_;
  std::shared_ptr<const http::ConnectionOptions> connection_;
  std::unique_ptr<Child> child_;
  std::string webhook_url_;
  std::string metrics_url_;
};

// Adds --watch-namespace, unless the options have it.
void watch_by_default(ServiceProcess::Options& options, const k8s::Namespace& ns);

// Serves `github` over HTTPS on loopback, and returns the settings that sign in there as the App.
ServiceProcess::Options serve_github(TestLoop& loop, FakeGitHub& github, const TempDir& files);

// The flag that makes the service reach the API server at another address.
std::string cluster_at(const TempDir& files, const std::string& host, std::uint16_t port,
                       const std::string& own_namespace = "runner-autoscaler");
std::uint16_t cluster_port();

}  // namespace autoscaler::test
