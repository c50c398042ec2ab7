#pragma once

#include "tests/e2e/scenario.h"
#include "tests/support/fake_gitlab.h"

namespace autoscaler::test {

// A Scenario for GitLab's pools, under the roles that the chart gives for one namespace.
// Kubernetes' own controllers make the managers' pods, and a test stands in for their kubelet.
struct GitLabSite : Scenario {
  GitLabSite();
  // Every scenario also checks that no token was shown.
  ~GitLabSite();
  GitLabSite(const GitLabSite&) = delete;
  GitLabSite& operator=(const GitLabSite&) = delete;

  ServiceProcess::Options options(const Names& flags = {}) const;
  // Starts a replica, and waits until it manages the pools.
  ServiceProcess& serve(const Names& flags = {});

  // An entry's members, for a runner that the service creates with the Secret "gitlab".
  static std::string managed(const std::string& more_options = "",
                             const std::string& key = "creator");
  // `spec` and `annotations` are members of JSON objects.
  void add_runner(const std::string& spec, const std::string& annotations = "",
                  const std::string& name = "ci");
  void add_multi_runner(const std::map<std::string, std::string>& entries,
                        const std::string& spec = "", const std::string& annotations = "");
  void edit(const std::string& spec, const std::string& pool = runner);
  void set_entries(const std::map<std::string, std::string>& entries);
  void set_secret(const std::string& name, const std::map<std::string, std::string>& data);

  // A key of a pool's Secret, or "".
  std::string stored(const std::string& key, const std::string& child = "gitlab-runner-ci");
  std::string await_config(const std::string& text, const std::string& child = "gitlab-runner-ci");
  void await_ready(const std::string& pool = runner);
  // Waits for the Ready condition to be false for that reason, and returns its message.
  std::string await_failure(const std::string& reason, const std::string& pool = runner);

  // Waits for a manager's pod that has no node, makes it run, and returns its name.
  std::string start_manager();
  // As gitlab-runner would for that runner.
  std::string start_job(const std::string& entry, std::int64_t id, TestNamespace* where = nullptr);
  void end_pod(const std::string& name, TestNamespace* where = nullptr);
  // Waits until the service has been through every pool so many more times.
  void await_verifications(int count);

  static inline const std::string runner = "runners.gitlab.k8s.alekc.dev/ci";
  static inline const std::string multi_runner = "multirunner/ci";

  FakeGitLab& gitlab = loop.make<FakeGitLab>(loop);
  std::string url;
  std::string certificate;

 private:
  void add(const std::string& kind, const std::string& name, const std::string& spec,
           const std::string& annotations);

  int jobs_ = 0;
};

}  // namespace autoscaler::test
