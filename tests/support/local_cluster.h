#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/http/transport.h"
#include "k8s/client.h"
#include "k8s/resources.h"
#include "tests/support/kinds.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {

// A real etcd and kube-apiserver on loopback, started on first use and shared by the whole run. No
// setting can point it at another cluster. TEST_CRDS names another folder of CRDs to install.
class LocalCluster {
 public:
  static LocalCluster& instance();
  static LocalCluster& second();

  // A file that scripts/local-cluster made.
  std::string file(const std::string& name) const { return folder_ / name; }
  k8s::Config config(const std::string& user = "admin") const;

  // Kills kube-apiserver and starts it again. Returns once it is ready, running `loop` meanwhile.
  void restart(TestLoop& loop);
  // The same for backing etcd up, and for bringing it back to that.
  void back_up(TestLoop& loop);
  void restore(TestLoop& loop);

 private:
  LocalCluster();
  std::size_t times_ready();
  void order(TestLoop& loop, int signal);

  TempDir folder_;
  Child script_;
};

// Installs a folder of deploy/crds. A run on ARC's CRDs takes the original's from the public test
// data, if that has them, and then this returns true.
bool install_crds(const LocalCluster& cluster, const std::string& ours, const std::string& theirs);

// kube-controller-manager, with those of its controllers.
Child start_controllers(const std::string& controllers);

// Gives the service's account the rights that the chart does with the runners controller.
void allow_runners();

// The default is the pool of most scenarios.
struct PoolSpec {
  std::string name = "ci";
  std::vector<std::string> labels{"ci"};
  std::string scope = R"("organization":"acme")";
  std::string group;
  int min = 0;
  int max = 10;
  std::optional<int> delay = 0;
  std::string duration = "10m";
  std::string annotations;  // Members of a JSON object, as is `scope`.
  k8s::Kind kind = kinds::deployment;
  bool ephemeral = true;
  std::string hra_labels;  // Members of a JSON object too.
};

// A fresh namespace, seen as its administrator. Failures throw.
class TestNamespace {
 public:
  explicit TestNamespace(TestLoop& loop, const LocalCluster& cluster = LocalCluster::instance());

  const k8s::Namespace& name() const { return name_; }
  k8s::ObjectKey key(const std::string& object) const { return {name_, k8s::ObjectName(object)}; }
  http::Transport& transport() { return transport_; }
  k8s::Client& client() { return client_; }

  Task<Result<http::Response>> send(const std::string& method, const std::string& path,
                                    std::string body = "");
  std::string call(const std::string& method, const std::string& path, std::string body = "");

  // Runs kubectl here, and returns its output.
  std::string kubectl(std::vector<std::string> arguments) const;
  // Applies a file of deploy/examples.
  void apply_example(const std::string& name) const;

  void add_pool(const PoolSpec& pool);
  void add_target(const PoolSpec& pool);
  void add_hra(const PoolSpec& pool, const std::string& target = "");

  // It is cluster-scoped, so the test must remove it.
  void add_budget(const std::string& name, int concurrent,
                  const std::string& selectors = R"("selector":{})");
  bool remove_budgets();

  // As the kubelet and ARC's controller would leave it, as far as we look.
  void add_pod(const std::string& name, const std::string& pool,
               k8s::Kind kind = kinds::deployment);
  static std::string pod_manifest(const std::string& name, const std::string& pool, k8s::Kind kind);

  std::string get(const k8s::Resource& resource, const std::string& object);
  void patch(const k8s::Resource& resource, const std::string& object, std::string patch);
  void remove(const k8s::Resource& resource, const std::string& object);

  // `members` are those of a JSON object.
  void patch_hra_spec(const std::string& pool, const std::string& members);

  hra::Hra hra(const std::string& pool = "ci");
  scaling::Target target(const std::string& pool = "ci");
  std::vector<std::string> reservations(const std::string& pool = "ci");

  // Waits for the target to have that many replicas, and returns how many it has.
  int await_replicas(int wanted, const std::string& pool = "ci");

 private:
  TestLoop& loop_;
  const LocalCluster& cluster_;
  k8s::Namespace name_;
  k8s::Config config_;
  k8s::Identity identity_;
  http::Transport& transport_;
  k8s::Client& client_;
};

}  // namespace autoscaler::test
