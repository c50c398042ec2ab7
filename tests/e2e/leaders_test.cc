#include <csignal>

#include "k8s/leadership/lease.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Leaders : Scenario {
  Leaders() {
    ns.apply_example("leader-election");
    ns.add_pool({.max = 1000});
  }
  Leaders(const Leaders&) = delete;
  Leaders& operator=(const Leaders&) = delete;
  // ARC's Lease is looked for in every namespace, so it must not outlive its test.
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~Leaders() { CHECK(loop.run(ns.send("DELETE", k8s::lease_resource.collection_path(ns.name())))); }

  ServiceProcess& start_candidate(std::vector<std::string> flags = {}) {
    flags.emplace_back("--enable-leader-election");
    flags.push_back("--leader-election-namespace=" + ns.name().str());
    return start({.flags = flags});
  }

  k8s::Lease lease(const std::string& name = "runner-autoscaler") {
    return must(loop.run(read_lease(&ns.client(), ns.key(name), 10s)))
        .value_or(k8s::Lease{ns.key(name)});
  }

  // As ARC's manager would have, `age` ago.
  void hold(const std::string& name, std::chrono::seconds duration, Duration age = {}) {
    k8s::Lease held = lease(name);
    held.holder = k8s::HolderIdentity("arc-manager");
    held.duration = duration;
    held.acquire_time = held.renew_time = k8s::format_micro_time(loop->wall_now() - age);
    must(loop.run(write_lease(&ns.client(), held, MonoTime::max())));
  }

  Duration since(MonoTime time) { return std::chrono::ceil<Duration>(loop->now() - time); }

  const std::string arc = "actions-runner-controller";
};

TEST_CASE_METHOD(Leaders,
                 "a killed leader is replaced within 20 s, while deliveries keep being stored") {
  ServiceProcess& first = start_candidate();
  first.await_log(R"("msg":"leading")");
  ServiceProcess& second = start_candidate();
  play("Q1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK(second.metric("leader") == 0);
  CHECK(second.metric(R"(writes_total{kind="replicas"})") == 0);
  const k8s::Lease before = lease();
  CHECK(before.duration == 15s);
  CHECK(before.transitions == 0);

  first.child().signal(SIGKILL);
  const MonoTime killed = loop->now();
  int sent = 1;
  CHECK(loop.eventually([&] {
    if (since(killed) > sent * 250ms) {
      sent += 1;
      CHECK(deliver({.id = sent}) == "scaled ci by 1");
    }
    return ns.target().replicas > 1;
  }));
  CHECK(since(killed) > 12s);
  CHECK(since(killed) < 20s);
  CHECK(ns.await_replicas(sent) == sent);
  CHECK(lease().transitions == 1);
  CHECK(lease().acquire_time > before.renew_time);
  CHECK(second.metric("leader") == 1);
}

TEST_CASE_METHOD(Leaders, "a leader that shuts down hands over at once") {
  ServiceProcess& first = start_candidate();
  first.await_log(R"("msg":"leading")");
  ns.patch(k8s::lease_resource, "runner-autoscaler", R"({"metadata":{"labels":{"team":"ci"}}})");
  ServiceProcess& second = start_candidate();
  second.await_log("another replica leads");
  const MonoTime stopped = loop->now();
  CHECK(first.stop() == 0);
  second.await_log(R"("msg":"leading")");
  CHECK(since(stopped) < 5s);
  play("Q1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK(second.stop() == 0);
  CHECK(lease().holder.empty());
  CHECK(lease().labels == k8s::Labels{{"team", "ci"}});
}

TEST_CASE_METHOD(Leaders,
                 "a leader that finds another's name on the Lease stops, and waits its turn") {
  start_candidate({"--leader-election-id=mine"}).await_log(R"("msg":"leading")");
  CHECK(ns.await_replicas(0) == 0);
  ns.patch(k8s::lease_resource, "mine",
           R"({"spec":{"holderIdentity":"other","leaseDurationSeconds":3600}})");
  service().await_log("no longer leading");
  play("Q1");
  CHECK(ns.target().replicas == 0);
  ns.patch(k8s::lease_resource, "mine", R"({"spec":{"leaseDurationSeconds":1}})");
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Leaders, "nothing is written to a target while ARC's Lease is held", "[e2e]") {
  const k8s::ResourceVersion untouched = ns.target().version;
  hold(arc, 1h);
  start(at_home());
  CHECK_THAT(service().await_log("not scaling"), has("arc-manager") && has(ns.key(arc).str()));
  CHECK(play("Q1 Q2 Q3 D3") == Counts{1, 2, 3, 2});
  CHECK(service().metric("arc_lease_held") == 1);
  CHECK(ns.target().version == untouched);
  CHECK_FALSE(ns.hra().status.desired_replicas);

  SECTION("until it is freed") {
    ns.patch(k8s::lease_resource, arc, R"({"spec":{"holderIdentity":""}})");
  }
  SECTION("until it is deleted") {
    ns.remove(k8s::lease_resource, arc);
  }
  SECTION("until it expires") {
    hold(arc, 1s);
  }
  CHECK(ns.await_replicas(2) == 2);

  // ARC comes back.
  hold(arc, 1h);
  CHECK(loop.eventually([&] { return service().metric("arc_lease_held") == 1; }));
  play("Q4");
  CHECK(service().stop() == 0);
  CHECK(ns.target().replicas == 2);
}

TEST_CASE_METHOD(Leaders, "a leader that is elected on ARC's own Lease does not wait for itself") {
  hold(arc, 1s);
  start_candidate({"--leader-election-id=" + arc}).await_log(R"("msg":"leading")");
  play("Q1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK(service().metric("arc_lease_held") == 0);
}

TEST_CASE_METHOD(Leaders, "only a live Lease of the right name holds scaling up") {
  ServiceProcess::Options options;
  SECTION("one that ARC left behind") {
    hold(arc, 10min, 1h);
  }
  SECTION("with --arc-lease=none") {
    hold(arc, 1h);
    options.flags = {"--arc-lease=none"};
  }
  SECTION("with another named") {
    hold(arc, 1h);
    options.flags = {"--arc-lease=" + ns.key("other").str()};
  }
  start(at_home(options));
  play("Q1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK_THAT(service().child().output(), !has("not scaling"));
}

TEST_CASE_METHOD(
    Leaders, "ARC's Lease is a warning if it may not be read, and is found in our own namespace") {
  hold(arc, 1h);
  const auto options = least_role();
  start(options);
  CHECK_THAT(service().await_log("may not read ARC's Lease"), has("warn"));
  play("Q1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK(service().stop() == 0);

  ns.kubectl({"create", "role", "get-leases", "--verb=get", "--resource=leases"});
  ns.kubectl({"create", "rolebinding", "get-leases", "--role=get-leases",
              "--serviceaccount=" + ns.name().str() + ":stock"});
  run_command({LocalCluster::instance().file("kubectl"), "config", "set-context", "--current",
               "--namespace=" + ns.name().str(), options.flags.at(0)});
  start(options).await_log("not scaling");
}

}  // namespace
}  // namespace autoscaler::test
