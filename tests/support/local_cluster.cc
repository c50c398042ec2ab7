#include "tests/support/local_cluster.h"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "common/http/curl_transport.h"
#include "k8s/auth/kubeconfig.h"
#include "k8s/codec.h"
#include "scaling/budgets/budget.h"

namespace autoscaler::test {
namespace {

Environment tool_settings() {
  Environment kept = process_environment();
  std::erase_if(kept, [](const auto& variable) { return variable.first.starts_with("KUBEC"); });
  return kept;
}

std::string crd_folder() {
  const std::string chosen(value_of(process_environment(), "TEST_CRDS"));
  return chosen.empty() ? source_path("deploy/crds") : chosen;
}

std::string manifest(std::string_view kind, const PoolSpec& pool, const std::string& spec) {
  return fmt::format(R"({{"apiVersion":"actions.summerwind.dev/v1alpha1","kind":"{}",
      "metadata":{{"name":"{}","annotations":{{{}}},"labels":{{{}}}}},"spec":{{{}}}}})",
                     kind, pool.name, pool.annotations, pool.hra_labels, spec);
}

}  // namespace

LocalCluster& LocalCluster::instance() {
  static LocalCluster cluster;
  return cluster;
}

LocalCluster& LocalCluster::second() {
  static LocalCluster cluster;
  return cluster;
}

LocalCluster::LocalCluster()
    : script_({source_path("scripts/local-cluster"), folder_.path(), crd_folder()},
              tool_settings()) {
  if (!TestLoop(TestLoop::Time::flowing).eventually([&] { return times_ready() > 0; }, 10min)) {
    throw std::runtime_error("the local cluster did not start: " + script_.output());
  }
}

std::size_t LocalCluster::times_ready() {
  if (script_.exit_code()) {
    throw std::runtime_error("the local cluster stopped: " + script_.output());
  }
  return static_cast<std::size_t>(std::ranges::count(split(script_.output(), '\n'), "ready"));
}

void LocalCluster::restart(TestLoop& loop) {
  order(loop, SIGHUP);
}

void LocalCluster::back_up(TestLoop& loop) {
  order(loop, SIGUSR1);
}

void LocalCluster::restore(TestLoop& loop) {
  order(loop, SIGUSR2);
}

void LocalCluster::order(TestLoop& loop, int signal) {
  const std::size_t before = times_ready();
  script_.signal(signal);
  if (!loop.eventually([&] { return times_ready() > before; }, 2min)) {
    throw std::runtime_error("kube-apiserver did not come back");
  }
}

k8s::Config LocalCluster::config(const std::string& user) const {
  return *k8s::load_kubeconfig({file(user + ".kubeconfig")}, "", {});
}

bool install_crds(const LocalCluster& cluster, const std::string& ours, const std::string& theirs) {
  const auto originals =
      value_of(process_environment(), "TEST_CRDS").empty() ? std::nullopt : external_data(theirs);
  run_command({cluster.file("kubectl"), "apply", "--server-side", "--filename",
               originals.value_or(source_path("deploy/crds/" + ours))});
  run_command({cluster.file("kubectl"), "wait", "--for=condition=Established", "crd", "--all"});
  return originals.has_value();
}

Child start_controllers(const std::string& controllers) {
  Child install({source_path("scripts/install-cluster-tools"), "kube-controller-manager"},
                process_environment());
  if (install.wait(10min) != 0) {
    throw std::runtime_error(install.output());
  }
  return Child({split(trim(install.output()), '\n').back() + "/kube-controller-manager",
                "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
                "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500",
                "--pvclaimbinder-sync-period=1s", "--controllers=" + controllers});
}

void allow_runners() {
  run_command({LocalCluster::instance().file("kubectl"), "apply", "--server-side", "--filename",
               source_path("deploy/install-with-runners.yaml")});
}

TestNamespace::TestNamespace(TestLoop& loop, const LocalCluster& cluster)
    : loop_(loop),
      cluster_(cluster),
      config_(cluster.config()),
      identity_(*k8s::load_identity(config_)),
      transport_(loop.keep(http::make_curl_transport(loop))),
      client_(loop.make<k8s::Client>(loop, transport_, config_, identity_)) {
  static int namespaces = 0;
  name_ = k8s::Namespace(fmt::format("test-{}", ++namespaces));
  call("POST", "/api/v1/namespaces", fmt::format(R"({{"metadata":{{"name":"{}"}}}})", name_.str()));
}

Task<Result<http::Response>> TestNamespace::send(const std::string& method, const std::string& path,
                                                 std::string body) {
  return transport_.send(
      {.method = method,
       .url = config_.server + path,
       .headers = {{"Authorization", identity_.authorization.reveal()},
                   {"Content-Type",
                    method == "PATCH" ? "application/merge-patch+json" : "application/json"}},
       .body = std::move(body)},
      {.connection = identity_.connection, .timeout = 30s});
}

std::string TestNamespace::call(const std::string& method, const std::string& path,
                                std::string body) {
  const auto response = loop_.run(send(method, path, std::move(body)));
  if (!response || response->status / 100 != 2) {
    throw std::runtime_error(fmt::format("{} {}: {}", method, path,
                                         response ? response->body : response.error().message));
  }
  return response->body;
}

std::string TestNamespace::kubectl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {cluster_.file("kubectl"), "--namespace", name_.str()});
  loop_.count_call();
  return run_command(arguments);
}

void TestNamespace::apply_example(const std::string& name) const {
  kubectl({"apply", "--filename", source_path("deploy/examples/" + name + ".yaml")});
}

void TestNamespace::add_pool(const PoolSpec& pool) {
  add_target(pool);
  add_hra(pool);
}

void TestNamespace::add_target(const PoolSpec& pool) {
  const std::string runner = fmt::format(
      R"({},"group":"{}","ephemeral":{},"labels":[{}])", pool.scope, pool.group, pool.ephemeral,
      pool.labels.empty() ? "" : '"' + join(pool.labels, "\",\"") + '"');
  const std::string spec = pool.kind == kinds::runner_set
                               ? runner + R"(,"selector":{},"serviceName":"runners","template":{})"
                               : R"("template":{"spec":{)" + runner + "}}";
  call("POST", summerwind::resource_of(pool.kind).collection_path(name_),
       manifest(pool.kind.str(), pool, spec));
}

void TestNamespace::add_hra(const PoolSpec& pool, const std::string& target) {
  std::string spec = fmt::format(
      R"("scaleTargetRef":{{"kind":"{}","name":"{}"}},"minReplicas":{},"maxReplicas":{},
      "scaleUpTriggers":[{{"githubEvent":{{"workflowJob":{{}}}},"duration":"{}"}}])",
      pool.kind.str(), target.empty() ? pool.name : target, pool.min, pool.max, pool.duration);
  if (pool.delay) {
    spec += fmt::format(R"(,"scaleDownDelaySecondsAfterScaleOut":{})", *pool.delay);
  }
  call("POST", hra::hra_resource.collection_path(name_),
       manifest("HorizontalRunnerAutoscaler", pool, spec));
}

void TestNamespace::add_budget(const std::string& name, int concurrent,
                               const std::string& selectors) {
  call("POST", scaling::budget_resource.collection_path({}),
       fmt::format(R"({{"apiVersion":"runner-autoscaler.dev/v1alpha1","kind":"RunnerBudget",
           "metadata":{{"name":"{}"}},"spec":{{"concurrent":{},{}}}}})",
                   name, concurrent, selectors));
}

bool TestNamespace::remove_budgets() {
  const auto response = loop_.run(send("DELETE", scaling::budget_resource.collection_path({})));
  return response && response->status == 200;
}

std::string TestNamespace::pod_manifest(const std::string& name, const std::string& pool,
                                        k8s::Kind kind) {
  return fmt::format(R"({{"metadata":{{"name":"{}","labels":{{"actions-runner":"","{}":"{}"}}}},
      "spec":{{"containers":[{{"name":"runner","image":"runner"}}]}}}})",
                     name, target_kind(kind).pod_label, pool);
}

void TestNamespace::add_pod(const std::string& name, const std::string& pool, k8s::Kind kind) {
  call("POST", k8s::pod_resource.collection_path(name_), pod_manifest(name, pool, kind));
}

std::string TestNamespace::get(const k8s::Resource& resource, const std::string& object) {
  return call("GET", resource.object_path(key(object)));
}

void TestNamespace::patch(const k8s::Resource& resource, const std::string& object,
                          std::string patch) {
  call("PATCH", resource.object_path(key(object)), std::move(patch));
}

void TestNamespace::remove(const k8s::Resource& resource, const std::string& object) {
  call("DELETE", resource.object_path(key(object)));
}

void TestNamespace::patch_hra_spec(const std::string& pool, const std::string& members) {
  patch(hra::hra_resource, pool, R"({"spec":{)" + members + "}}");
}

hra::Hra TestNamespace::hra(const std::string& pool) {
  return read_hra(json::Document::parse(get(hra::hra_resource, pool))->root());
}

scaling::Target TestNamespace::target(const std::string& pool) {
  const scaling::TargetRef ref = hra(pool).target;
  const auto object =
      json::Document::parse(get(summerwind::resource_of(ref.kind), ref.key.name.str()));
  return target_kind(ref.kind).decode(object->root());
}

std::vector<std::string> TestNamespace::reservations(const std::string& pool) {
  std::vector<std::string> names;
  for (const hra::Reservation& reservation : hra(pool).reservations) {
    names.push_back(reservation.name);
  }
  return names;
}

int TestNamespace::await_replicas(int wanted, const std::string& pool) {
  int replicas = -1;
  loop_.eventually([&] { return (replicas = target(pool).replicas.value_or(-1)) == wanted; });
  return replicas;
}

}  // namespace autoscaler::test
