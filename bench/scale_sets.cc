#include "bench/subject.h"
#include "github/auth/credentials.h"
#include "k8s/codec.h"
#include "runners/scale_set/codec.h"
#include "runners/scale_set/controllers/connections.h"
#include "runners/scale_set/manifests.h"
#include "tests/support/fake_kubelet.h"
#include "tests/support/fake_scale_sets.h"
#include "tests/support/service_process.h"

namespace autoscaler::bench {
namespace {

using namespace runners::scale_set;
using json::Object;
using SteadyClock = std::chrono::steady_clock;

// As many as the service makes at once for one set.
constexpr int floor_concurrency = 32;

// A namespace with scale sets and a watch on its pods, and a GitHub stand-in.
class Site {
 public:
  Site(test::TestLoop& loop, int count)
      : ns(loop),
        github(loop.make<test::FakeGitHub>(loop, "")),
        actions(loop.make<test::FakeActions>(loop, github)),
        sets(loop.make<test::FakeScaleSets>(loop, github, actions)),
        pods(loop.make<k8s::Store<k8s::Object>>(
            loop, ns.client(),
            k8s::WatchOptions{
                .resource = k8s::pod_resource, .namespaces = ns.name(), .metadata_only = true},
            k8s::with_metadata<k8s::Object>)),
        loop_(loop) {
    ns.kubectl(
        {"apply", "--server-side", "--filename", test::source_path("deploy/crds/scale-sets")});
    ns.kubectl({"wait", "--for=condition=Established", "crd", "--all"});
    github.organizations["acme"] = {1, {{.name = "Default", .is_default = true}}};
    github.accepted_authorizations = {"Bearer t"};
    url_ = serve_github(loop, github, files_).environment.at("GITHUB_ENTERPRISE_URL") + "/acme";
    ns.kubectl({"create", "configmap", "github", "--from-file=ca.crt=" + files_ / "github.crt"});
    ns.kubectl({"create", "secret", "generic", "github", "--from-literal=github_token=t"});
    for (int set = 0; set < count; ++set) {
      stored_set_ =
          ns.call("POST", set_resource.collection_path(ns.name()), manifest_of(pool_name(set)));
    }
    pods.changed.subscribe(
        [seen = seen_](const k8s::ObjectKey& key) { seen->try_emplace(key, SteadyClock::now()); });
    pods.start();
  }

  // As the administrator, like the floor.
  test::ServiceProcess& start() {
    const std::string kubeconfig = test::LocalCluster::instance().file("admin.kubeconfig");
    service_.emplace(
        loop_, ns,
        test::ServiceProcess::Options{{"--controllers=scale-sets", "--kubeconfig=" + kubeconfig}});
    return *service_;
  }

  void await(const std::function<bool()>& condition) {
    if (!loop_.eventually(condition, 5min)) {
      throw std::runtime_error("the pods or the sessions did not come or go");
    }
  }

  void await_polls(int count) {
    await([&] {
      return std::ranges::count_if(
                 sets.sets, [](const auto& each) { return each.second.news.has_value(); }) == count;
    });
  }

  void queue(int count, std::optional<Duration> length = {}) {
    for (int job = 0; job < count; ++job) {
      actions.queue({.id = ++last_job_, .labels = {pool_name(0)}}, length);
    }
  }

  // The milliseconds from the first message about so many jobs until the watch shows the last pod.
  // The jobs are then cancelled.
  double time_service(int count) {
    await_polls(1);
    std::optional<MonoTime> began;
    sets.on_message = [&] { began = began.value_or(SteadyClock::now()); };
    seen_->clear();
    queue(count);
    const MonoTime ended = await_pods(count);
    sets.on_message = [] {};
    for (int job = 0; job < count; ++job) {
      actions.cancel(last_job_ - job);
    }
    await([this] { return pods.keys().empty(); });
    return std::chrono::duration<double, std::milli>(ended - began.value()).count();
  }

  // The same for the bare calls, with the bodies that the service would send.
  double time_floor(int count) {
    if (connection_ == nullptr) {
      connect();
    }
    seen_->clear();
    const MonoTime began = SteadyClock::now();
    const auto left = std::make_shared<int>(count);
    std::vector<std::shared_ptr<std::optional<bool>>> workers(floor_concurrency);
    std::ranges::generate(workers, [&] { return loop_.start(make_bare(left)); });
    if (!std::ranges::all_of(workers, [&](const auto& each) { return loop_.finish(each); })) {
      throw std::runtime_error("a bare call was refused");
    }
    return std::chrono::duration<double, std::milli>(await_pods(count) - began).count();
  }

  test::TestNamespace ns;
  test::FakeGitHub& github;
  test::FakeActions& actions;
  test::FakeScaleSets& sets;
  k8s::Store<k8s::Object>& pods;

 private:
  std::string manifest_of(const std::string& name) const {
    return fmt::format(
        R"({{"apiVersion":"{}","kind":"AutoscalingRunnerSet","metadata":{{"name":"{}"}},
        "spec":{{"githubConfigUrl":"{}","githubConfigSecret":"github","githubServerTLS":
        {{"certificateFrom":{{"configMapKeyRef":{{"name":"github","key":"ca.crt"}}}}}},"template":{{"spec":
        {{"containers":[{{"name":"runner","image":"runner","command":["/home/runner/run.sh"]}}]}}}}}}}})",
        set_resource.api_version(), name, url_);
  }

  MonoTime await_pods(int count) {
    await([&] { return std::ssize(*seen_) >= count; });
    return std::ranges::max_element(*seen_, {}, [](const auto& each) { return each.second; })
        ->second;
  }

  void connect() {
    set_ = decode_set(settings_, json::Document::parse(stored_set_)->root());
    revision_.key = set_.key;
    revision_.uid = set_.uid;
    revision_.version_of_runners.set_id = github::ScaleSetId(sets.add({.scope = "orgs/acme"}).id);
    const github::ScaleSetAddress& address = set_.endpoint->address;
    connection_ = &loop_.make<Connection>(
        loop_, ns.transport(), http::Route{test::file_content(files_ / "github.crt")},
        github::Config{.api_root = address.api_root, .credentials = *github::parse_token("t")},
        address);
    time_floor(1);  // It signs in.
  }

  Task<bool> post(k8s::Resource resource, json::Text object) {
    const auto reply = co_await ns.send("POST", resource.collection_path(ns.name()), object.str());
    co_return reply && reply->status == 201;
  }

  Task<bool> make_bare(std::shared_ptr<int> left) {
    const Manifests manifests(set_, settings_);
    while ((*left)-- > 0) {
      Runner runner;
      runner.key = ns.key(fmt::format("bare-{}", ++last_job_));
      runner.uid = set_.uid;
      if (!co_await post(runner_resource, manifests.runner(runner.key.name, revision_))) {
        co_return false;
      }
      const auto issued = co_await connection_->service.issue_runner(
          revision_.version_of_runners.set_id, github::RunnerName(runner.key.name.str()), "");
      if (!issued ||
          !co_await post(k8s::secret_resource,
                         manifests.secret(runner, {issued->id, issued->config})) ||
          !co_await post(k8s::pod_resource, manifests.pod(runner, {issued->id}))) {
        co_return false;
      }
    }
    co_return true;
  }

  test::TestLoop& loop_;
  test::TempDir files_;
  std::string url_;
  std::string stored_set_;
  std::int64_t last_job_ = 0;
  std::shared_ptr<std::map<k8s::ObjectKey, MonoTime>> seen_ =
      std::make_shared<std::map<k8s::ObjectKey, MonoTime>>();
  std::optional<test::ServiceProcess> service_;

  Settings settings_;
  Set set_;
  Revision revision_;
  Connection* connection_ = nullptr;
};

Figure compare(std::string work, const Paired& times, double goal) {
  return {std::move(work),
          fmt::format("{:.1f} ms", times.floor()),
          fmt::format("{:.1f} ms", times.measured()),
          times.spread(),
          fmt::format("at most {}", goal),
          times.ratio() <= goal};
}

// The jobs last long enough for every status to be written.
Figure count_writes(const Plan& plan, test::TestLoop& loop) {
  const int jobs = plan.size(100, 2);
  Site site(loop, 1);
  loop.make<test::FakeKubelet>(loop, site.ns.client(), site.ns.name(), site.actions, label::runner);
  test::ServiceProcess& service = site.start();
  site.await_polls(1);
  const auto writes = [&] {
    return service.metric("runner_writes_total") + writes_so_far(site.ns);
  };
  const std::int64_t before = writes();
  site.queue(jobs, plan.size(15, 0) * 1s);
  site.await([&] { return std::ssize(site.actions.finished) == jobs && site.pods.keys().empty(); });
  let_time_pass(loop, plan.size(3, 0) * 1s);
  const double each = static_cast<double>(writes() - before) / jobs;
  return {.work = "Scale sets: writes in a job's life",
          .measured = fmt::format("{:.1f}", each),
          .goal = "10",
          .reached = each <= 10};
}

}  // namespace

Figures measure_set_speed(const Plan& plan) {
  if (plan.is_peer()) {
    return {};
  }
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Site served(loop, 1);
  Site bare(loop, 1);
  served.start();
  const auto pair = [&](int jobs, int slices, int rounds) {
    // For a burst, longer than the service gathers statuses.
    const Duration rest = plan.size(jobs == 1 ? 150 : 2'500, 0) * 1ms;
    Paired times;
    for (int slice = 0; slice < plan.size(slices, 1); ++slice) {
      Samples floors;
      Samples measures;
      for (int round = 0; round < plan.size(rounds, 1); ++round) {
        let_time_pass(loop, rest);
        floors.push_back(bare.time_floor(jobs));
        let_time_pass(loop, rest);
        measures.push_back(served.time_service(jobs));
      }
      times.add(std::move(floors), std::move(measures));
    }
    return times;
  };
  Figures figures{compare("Scale sets: message to pod, median", pair(1, 5, 10), 1.25)};
  figures.push_back(
      compare("Scale sets: the 100th pod of a burst", pair(plan.size(100, 3), 15, 1), 1.5));
  figures.push_back(count_writes(plan, loop));
  figures.push_back(compare("Scale sets: the 1,000th", pair(plan.size(1'000, 3), 3, 1), 1.5));
  return figures;
}

Figures measure_many_sets(const Plan& plan) {
  if (plan.is_peer()) {
    return {};
  }
  const int count = plan.size(200, 3);
  const std::chrono::seconds idle = plan.size(60, 1) * 1s;
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Site site(loop, count);
  test::ServiceProcess& service = site.start();
  site.await_polls(count);
  const auto writes = [&] {
    return service.metric("runner_writes_total") + writes_so_far(site.ns);
  };
  std::int64_t settled = -1;
  while (writes() != settled) {
    settled = writes();
    let_time_pass(loop, plan.size(3, 1) * 1s);
  }
  const double cpu_before = cpu_seconds_of(service.child());
  let_time_pass(loop, idle);
  const double share =
      100 * (cpu_seconds_of(service.child()) - cpu_before) / static_cast<double>(idle.count());
  const std::int64_t written = writes() - settled;
  const double memory = peak_megabytes_of(service.child());
  return {{.work = fmt::format("Peak memory at {} scale sets", count),
           .measured = fmt::format("{:.1f} MB", memory),
           .goal = "40 MB",
           .reached = memory <= 40},
          {.work = fmt::format("Idle at {} scale sets", count),
           .measured = fmt::format("{} writes; {:.2f}% of a core", written, share),
           .goal = "no writes; under 1%",
           .reached = written == 0 && share < 1}};
}

}  // namespace autoscaler::bench
