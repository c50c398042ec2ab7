#pragma once

#include "runners/summerwind/names.h"
#include "tests/e2e/scenario.h"
#include "tests/support/fake_kubelet.h"

namespace autoscaler::test {

inline const std::vector every_kind{kinds::deployment, kinds::runner_set,
                                    summerwind::kinds::runner};

// A Scenario in which the service makes pods, as the chart's account. kube-controller-manager runs
// beside it, and stand-ins start the pods and give them jobs.
struct Fleet : Scenario {
  // The kubelet runs the pods that have `pod_label`.
  explicit Fleet(const std::string& pod_label = "actions-runner");
  // Every scenario also checks that no registration token was logged, and that no right was
  // missing.
  ~Fleet();
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  ServiceProcess::Options settings(const Names& flags = {}) const;
  // Starts a replica. Unless it takes part in an election, this waits until it manages runners.
  ServiceProcess& launch(const Names& flags = {});

  // `spec` is the members of a YAML flow mapping, beside the scope and the label "ci".
  void add_deployment(const std::string& name, int replicas, const std::string& spec = "") const;
  // One runner of any kind, named "ci". It returns the object as kubectl names it.
  std::string add_runners(k8s::Kind kind, const std::string& spec = "") const;
  void dismiss_all(k8s::Kind kind);
  void scale(int replicas, const std::string& pool = "ci");
  void set_image(const std::string& image, const std::string& pool = "ci");
  // A volume that is kept after its claim.
  void add_volume(const std::string& name, const std::string& storage_class) const;

  // Waits for exactly that many pods, all registered, and returns their names.
  Names await_runners(std::size_t count);
  // Waits until another is the only runner, here and at GitHub, and returns its name.
  std::string await_successor(const std::string& pod);
  // Waits until GitHub has been asked for so many more lists of runners.
  void await_lists(int count);
  // Queues a job, waits until it runs and the service has heard so, and returns its runner.
  std::string run_job(JobPayload job);
  void await_deliveries();
  // Waits for nothing of any runner to be left, here or at GitHub, and returns what is.
  std::string leftovers(Duration limit = 30s);
  // Each call, as "VERB PATH", that the API server has refused the chart's account for want of a
  // right, since this was last asked.
  std::set<std::string> take_missing_rights();

  FakeActions& actions = loop.make<FakeActions>(loop, github);
  FakeKubelet& kubelet;
  bool holds_deliveries = false;

 private:
  Task<> send(JobPayload job);

  ServiceProcess::Options github_settings_ = with_github({default_group});
  int undelivered_ = 0;
  std::size_t turn_ = 0;
  std::uintmax_t audited_bytes_;
};

}  // namespace autoscaler::test
