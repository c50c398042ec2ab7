#include "bench/subject.h"
#include "common/formats/json_text.h"
#include "k8s/codec.h"
#include "runners/summerwind/codec.h"
#include "tests/support/fake_kubelet.h"
#include "tests/support/service_process.h"

namespace autoscaler::bench {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A namespace with a watch on its pods, and a GitHub stand-in for a service that makes them.
class Site {
 public:
  Site(test::TestLoop& loop, int pools, int max_replicas)
      : ns(loop),
        github(loop.make<test::FakeGitHub>(loop, test::app_key().public_key)),
        pods(loop.make<k8s::Store<summerwind::Pod>>(loop, ns.client(),
                                                    k8s::WatchOptions{k8s::pod_resource, ns.name()},
                                                    summerwind::decode_pod)),
        loop_(loop) {
    test::allow_runners();
    add_pools(ns, pools, max_replicas);
    github.organizations["acme"] = {1, {{.name = "Default", .is_default = true}}};
    options_ = serve_github(loop, github, files_);
    options_.flags.insert(options_.flags.end(),
                          {"--controllers=webhook,autoscaler,runners", "--arc-lease=none"});
    pods.changed.subscribe(
        [last = last_change_](const k8s::ObjectKey&) { *last = SteadyClock::now(); });
    pods.start();
  }

  test::ServiceProcess& start(const std::vector<std::string>& flags = {}) {
    test::ServiceProcess::Options options = options_;
    std::ranges::copy(flags, std::back_inserter(options.flags));
    service_.emplace(loop_, ns, options).await_log("managing runners");
    return *service_;
  }

  void await(const std::function<bool()>& condition, Duration limit = 30s) {
    if (!loop_.eventually(condition, limit)) {
      throw std::runtime_error("the pods did not come or go");
    }
  }

  void await_registered(int count) {
    await(
        [&] {
          const auto all = pods.keys();
          return std::ssize(all) == count && std::ranges::all_of(all, [&](const auto& key) {
                   return pods.find(key)->marks.id.has_value();
                 });
        },
        6min);
  }

  // The milliseconds from the start of `action` until the watch shows a pod.
  double time(Task<bool> action) {
    await([this] { return pods.keys().empty(); });
    // Longer than the service gathers statuses.
    let_time_pass(loop_, 400ms);
    const MonoTime began = SteadyClock::now();
    const auto done = loop_.start(std::move(action));
    await([this] { return !pods.keys().empty(); });
    const std::chrono::duration<double, std::milli> taken = *last_change_ - began;
    if (!loop_.finish(done)) {
      throw std::runtime_error("a write or a delivery was refused");
    }
    return taken.count();
  }

  test::TestNamespace ns;
  test::FakeGitHub& github;
  k8s::Store<summerwind::Pod>& pods;

 private:
  test::TestLoop& loop_;
  test::TempDir files_;
  test::ServiceProcess::Options options_;
  std::shared_ptr<MonoTime> last_change_ = std::make_shared<MonoTime>();
  std::optional<test::ServiceProcess> service_;
};

struct Write {
  std::string method;
  std::string path;
  std::string body;
};

Task<bool> write_all(test::TestNamespace* ns, std::vector<Write> writes) {
  for (const Write& write : writes) {
    const auto reply = co_await ns->send(write.method, write.path, write.body);
    if (!reply || reply->status / 100 != 2) {
      co_return false;
    }
  }
  co_return true;
}

Task<bool> deliver(test::ServiceProcess* service, test::JobPayload job) {
  const auto reply = co_await service->begin(job);
  co_return reply && reply->status == 200;
}

// The reservation and the replicas, then copies of the Runner, Secret and pod that `served` has.
// The second list undoes the first.
std::pair<std::vector<Write>, std::vector<Write>> bare_writes(Site& served,
                                                              const test::TestNamespace& ns) {
  const std::string hra = hra::hra_resource.object_path(ns.key(pool_name(0)));
  const std::string target = summerwind::deployment_resource.object_path(ns.key(pool_name(0)));
  std::vector<Write> make{
      {"PATCH", hra,
       R"({"spec":{"capacityReservations":[{"name":"acme/app#1","replicas":1,"expirationTime":"2100-01-01T00:00:00Z"}]}})"},
      {"PATCH", target, R"({"spec":{"replicas":1}})"}};
  std::vector<Write> undo{{"PATCH", hra, R"({"spec":{"capacityReservations":[]}})"},
                          {"PATCH", target, R"({"spec":{"replicas":0}})"}};
  for (const k8s::Resource& resource :
       {summerwind::runner_resource, k8s::secret_resource, k8s::pod_resource}) {
    const auto list =
        json::Document::parse(served.ns.call("GET", resource.collection_path(served.ns.name())));
    const json::Value original = list->root()["items"].items().at(0);
    json::Object copy = json::object_of(original);
    copy.erase("status");
    copy["metadata"] = json::Object{{"name", "bare"},
                                    {"labels", original["metadata"]["labels"]},
                                    {"ownerReferences", original["metadata"]["ownerReferences"]}};
    make.push_back({"POST", resource.collection_path(ns.name()), json::Text(copy).str()});
    undo.push_back({"DELETE", resource.object_path(ns.key("bare"))});
  }
  return {make, undo};
}

// One pool of idle runners that have registered.
class Herd {
 public:
  Herd(test::TestLoop& loop, int runners) : loop_(loop), site_(loop, 1, runners) {
    auto& actions = loop.make<test::FakeActions>(loop, site_.github);
    loop.make<test::FakeKubelet>(loop, site_.ns.client(), site_.ns.name(), actions);
    site_.ns.patch_hra_spec(pool_name(0), fmt::format(R"("minReplicas":{})", runners));
    site_.start({"--sync-period=1s"});
    site_.await_registered(runners);
    service_ = &site_.start();
    let_time_pass(loop, Duration(runners * 5));
  }

  // Some pods change their readiness, 20 a second.
  double microseconds_per_change(int changes) {
    const std::vector<k8s::ObjectKey> pods = site_.pods.keys();
    const double before = cpu_seconds_of(service_->child());
    for (int change = 0; change < changes; ++change) {
      const std::size_t turn = ++turns_;
      site_.ns.call(
          "PATCH", k8s::pod_resource.object_path(pods.at(turn % pods.size())) + "/status",
          fmt::format(R"({{"status":{{"conditions":[{{"type":"Ready","status":"{}"}}]}}}})",
                      turn / pods.size() % 2 == 0 ? "False" : "True"));
      let_time_pass(loop_, 45ms);
    }
    return (cpu_seconds_of(service_->child()) - before) * 1e6 / changes;
  }

 private:
  test::TestLoop& loop_;
  Site site_;
  test::ServiceProcess* service_ = nullptr;
  std::size_t turns_ = 0;
};

}  // namespace

Figures measure_pod_changes(const Plan& plan) {
  if (plan.is_peer()) {
    return {};
  }
  const int runners = plan.size(1'000, 30);
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Herd few(loop, runners / 10);
  Herd many(loop, runners);
  Paired cost;
  for (int slice = 0; slice < plan.size(5, 1); ++slice) {
    const double floor = few.microseconds_per_change(plan.size(80, 5));
    cost.add({floor}, {many.microseconds_per_change(plan.size(80, 5))});
  }
  return {{fmt::format("CPU per change to a pod, in a pool of {} runners", runners),
           fmt::format("{:.0f} µs at {} runners", cost.floor(), runners / 10),
           fmt::format("{:.0f} µs", cost.measured()), cost.spread(), "at most 1.5",
           cost.ratio() <= 1.5}};
}

Figures measure_pod_creation(const Plan& plan) {
  if (plan.is_peer()) {
    return {};
  }
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Site served(loop, 1, 10);
  Site bare(loop, 1, 10);
  test::ServiceProcess& service = served.start();
  std::int64_t job = 1;
  served.time(deliver(&service, job_for(0, job)));
  const auto [make, undo] = bare_writes(served, bare.ns);

  Paired times;
  for (int slice = 0; slice < plan.size(5, 1); ++slice) {
    Samples floors;
    Samples reactions;
    for (int round = 0; round < plan.size(8, 1); ++round) {
      service.deliver(job_for(0, job, "completed"));
      served.await([&] { return served.pods.keys().empty(); });
      floors.push_back(bare.time(write_all(&bare.ns, make)));
      loop.run(write_all(&bare.ns, undo));
      reactions.push_back(served.time(deliver(&service, job_for(0, ++job))));
    }
    times.add(std::move(floors), std::move(reactions));
  }
  return {{"Delivery to pod created, median", fmt::format("{:.1f} ms", times.floor()),
           fmt::format("{:.1f} ms", times.measured()), times.spread(), "at most 2",
           times.ratio() <= 2}};
}

Figures measure_many_runners(const Plan& plan) {
  if (plan.is_peer()) {
    return {};
  }
  constexpr int pools = 10;
  const int count = plan.size(1'000, 20);
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Site site(loop, pools, count / pools);
  auto& actions = loop.make<test::FakeActions>(loop, site.github);
  loop.make<test::FakeKubelet>(loop, site.ns.client(), site.ns.name(), actions);
  // By default, GitHub's ten pages of runners would be read only every 50 s.
  test::ServiceProcess& service = site.start({"--sync-period=1s"});
  for (int job = 0; job < count; ++job) {
    service.deliver(job_for(job % pools, job + 1));
  }
  site.await([&] { return std::cmp_equal(actions.registrations(), count); }, 4min);
  site.await_registered(count);
  const double making = peak_megabytes_of(service.child());
  const double adopting = peak_megabytes_of(site.start().child());
  return {{.work = fmt::format("Peak memory at {} runners", count),
           .measured = fmt::format("{:.1f} MB; {:.1f} MB after a restart", making, adopting),
           .goal = "100 MB",
           .reached = std::max(making, adopting) < 100}};
}

}  // namespace autoscaler::bench
