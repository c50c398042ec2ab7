#include "tests/runners/fleet.h"

#include <filesystem>
#include <fstream>

namespace autoscaler::test {
namespace {

std::string audit_log() {
  return LocalCluster::instance().file("audit.log");
}

// A run on ARC's CRDs has those for scale sets too. Only ARC has the listener's.
void install_set_crds(const TestNamespace& ns, const TempDir& files) {
  if (!install_crds(LocalCluster::instance(), "scale-sets", "scale-set-crds")) {
    ns.kubectl({"apply", "--filename", files.write("listeners.yaml", R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: autoscalinglisteners.actions.github.com}
spec:
  group: actions.github.com
  scope: Namespaced
  names: {kind: AutoscalingListener, plural: autoscalinglisteners}
  versions: [{name: v1alpha1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
)")});
  }
  ns.kubectl({"wait", "--for=condition=Established", "crd", "--all"});
}

void prepare_cluster(const TestNamespace& ns) {
  static const Child controllers = [&] {
    const LocalCluster& cluster = LocalCluster::instance();
    allow_runners();
    const TempDir files;
    // The garbage collector would take 30 s to find them later.
    install_set_crds(ns, files);
    install_crds(cluster, "evryfs", "evryfs-crds");
    const std::string with_accounts = run_command(
        {deploy_tool("helm"), "template", "runner-autoscaler", source_path("deploy/chart"),
         "--namespace=runner-autoscaler", "--show-only=templates/rbac.yaml",
         "--set=controllers={webhook,autoscaler,runners},flags.allow-scope=none",
         "--set=rbac.runnerAccounts=true"});
    run_command({cluster.file("kubectl"), "apply", "--server-side", "--filename",
                 files.write("rbac.yaml", with_accounts)});
    return start_controllers(
        "disruption,garbagecollector,namespace,persistentvolume-binder,pvc-protection,"
        "resourcequota,statefulset");
  }();
}

}  // namespace

Fleet::Fleet(const std::string& pod_label)
    : kubelet(loop.make<FakeKubelet>(loop, ns.client(), ns.name(), actions, pod_label)),
      audited_bytes_(std::filesystem::file_size(audit_log())) {
  never_logged.insert("REGISTRATIONTOKEN");
  prepare_cluster(ns);
  actions.on_event = [this](const JobPayload& job) {
    ++undelivered_;
    loop->spawn(send(job));
  };
}

Fleet::~Fleet() {
  actions.on_event = [](const JobPayload&) {};
  holds_deliveries = false;
  loop.eventually([this] { return undelivered_ == 0; });
  std::set<std::string> missing;
  CHECK_NOTHROW(missing = take_missing_rights());
  CAPTURE(missing);
  CHECK(missing.empty());
}

std::set<std::string> Fleet::take_missing_rights() {
  std::set<std::string> missing;
  std::ifstream log(audit_log());
  log.seekg(static_cast<std::streamoff>(audited_bytes_));
  // A line that has no end yet is still being written.
  for (std::string line; std::getline(log, line) && !log.eof(); audited_bytes_ += line.size() + 1) {
    const auto event = json::Document::parse(line);
    const json::Value call = event ? event->root() : json::Value();
    const json::Value object = call["objectRef"];
    // RBAC also refuses a role or a binding that would give away a right that its maker lacks.
    const bool gives_too_much = call["responseStatus"]["code"].integer() == 403 &&
                                object["apiGroup"].string() == "rbac.authorization.k8s.io";
    if (gives_too_much ||
        call["annotations"]["authorization.k8s.io/decision"].string() == "forbid") {
      missing.insert(call["verb"].text() + ' ' + split(call["requestURI"].text(), '?').front());
    }
  }
  return missing;
}

// As behind a load balancer, a replica that does not answer is passed over.
Task<> Fleet::send(JobPayload job) {
  for (int tries = 0; tries < 100; tries += holds_deliveries ? 0 : 1) {
    if (!holds_deliveries && !processes.empty()) {
      auto& replica =
          *std::next(processes.begin(), static_cast<std::ptrdiff_t>(++turn_ % processes.size()));
      if (const auto reply = co_await replica.begin(job); reply && reply->status == 200) {
        break;
      }
    }
    co_await loop->sleep(20ms);
  }
  --undelivered_;
}

ServiceProcess::Options Fleet::settings(const Names& flags) const {
  ServiceProcess::Options options = github_settings_;
  options.flags.insert(options.flags.end(),
                       {"--controllers=webhook,autoscaler,runners", "--sync-period=1s"});
  options.flags.insert(options.flags.end(), flags.begin(), flags.end());
  return options;
}

ServiceProcess& Fleet::launch(const Names& flags) {
  ServiceProcess& replica = start(settings(flags));
  if (std::ranges::count(flags, "--enable-leader-election") == 0) {
    replica.await_log("managing runners");
  }
  return replica;
}

void Fleet::add_deployment(const std::string& name, int replicas, const std::string& spec) const {
  apply(fmt::format(R"(apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {{name: {}}}
spec: {{replicas: {}, template: {{spec: {{organization: acme, labels: [ci], {}}}}}}})",
                    name, replicas, spec));
}

std::string Fleet::add_runners(k8s::Kind kind, const std::string& spec) const {
  const std::string runner = "organization: acme, labels: [ci], " + spec;
  if (kind == kinds::deployment) {
    add_deployment("ci", 1, spec);
  } else {
    const std::string set = "replicas: 1, serviceName: ci, selector: {}, template: {}, ";
    apply(fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: ci}}, spec: {{{}{}}}}}",
                      summerwind::api_version, kind.str(), kind == kinds::runner_set ? set : "",
                      runner));
  }
  return to_lower(kind.str()) + "/ci";
}

void Fleet::dismiss_all(k8s::Kind kind) {
  if (kind == summerwind::kinds::runner) {
    ns.remove(summerwind::runner_resource, "ci");
  } else {
    ns.patch(summerwind::resource_of(kind), "ci", R"({"spec":{"replicas":0}})");
  }
}

void Fleet::await_lists(int count) {
  const int wanted = github.calls.runner_pages + count;
  REQUIRE(loop.eventually([&] { return github.calls.runner_pages >= wanted; }));
}

std::string Fleet::await_successor(const std::string& pod) {
  const std::int64_t id = actions.listing(pod) != nullptr ? actions.listing(pod)->id : 0;
  const bool came = loop.eventually([&] {
    const Names names = kubelet.pods();
    const auto* listed = names.size() == 1 ? actions.listing(names.front()) : nullptr;
    return listed != nullptr && listed->id != id && actions.registrations() == 1;
  });
  INFO(join(kubelet.pods(), " ") << '\n' << service().child().output());
  REQUIRE(came);
  return kubelet.pods().front();
}

void Fleet::scale(int replicas, const std::string& pool) {
  ns.patch(summerwind::deployment_resource, pool,
           fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas));
}

void Fleet::set_image(const std::string& image, const std::string& pool) {
  ns.patch(summerwind::deployment_resource, pool,
           R"({"spec":{"template":{"spec":{"image":")" + image + "\"}}}}");
}

void Fleet::add_volume(const std::string& name, const std::string& storage_class) const {
  apply(fmt::format(R"(apiVersion: v1
kind: PersistentVolume
metadata: {{name: {}-{}}}
spec: {{storageClassName: {}, persistentVolumeReclaimPolicy: Retain, accessModes: [ReadWriteOnce],
  capacity: {{storage: 10Gi}}, hostPath: {{path: /cache}}}})",
                    ns.name().str(), name, storage_class));
}

Names Fleet::await_runners(std::size_t count) {
  const auto registered = [&] {
    std::set<std::string> online;
    for (const auto& [scope, listed] : github.runners) {
      for (const FakeGitHub::Runner& runner : listed) {
        online.insert(runner.offline ? "" : runner.name);
      }
    }
    const Names names = kubelet.pods();
    return names.size() == count &&
           std::ranges::includes(online, std::set(names.begin(), names.end()));
  };
  const bool came = loop.eventually(registered);
  INFO(join(kubelet.pods(), " ") << '\n' << (processes.empty() ? "" : service().child().output()));
  REQUIRE(came);
  return kubelet.pods();
}

std::string Fleet::run_job(JobPayload job) {
  const std::int64_t id = job.id;
  actions.queue(std::move(job));
  const bool runs = loop.eventually([&] { return !actions.runner_of(id).empty(); });
  INFO(join(kubelet.pods(), " ") << '\n' << (processes.empty() ? "" : service().child().output()));
  REQUIRE(runs);
  await_deliveries();
  return actions.runner_of(id);
}

void Fleet::await_deliveries() {
  REQUIRE(loop.eventually([this] { return undelivered_ == 0; }));
}

std::string Fleet::leftovers(Duration limit) {
  loop.eventually([this] { return kubelet.pods().empty() && actions.registrations() == 0; }, limit);
  std::string left;
  loop.eventually(
      [&] {
        left = ns.kubectl(
            {"get", "--output=name",
             "pods,runners,statefulsets,secrets,pvc,serviceaccounts,roles,rolebindings"});
        return left.empty();
      },
      limit);
  for (const auto& [scope, listed] : github.runners) {
    for (const FakeGitHub::Runner& runner : listed) {
      left += fmt::format("{}/{}\n", scope, runner.name);
    }
  }
  UNSCOPED_INFO(left);
  return left;
}

}  // namespace autoscaler::test
