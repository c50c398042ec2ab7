#include "tests/e2e/scenario.h"

// What could leave the service with a wrong picture of the cluster, or of the time.
namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "connections that stop carrying bytes are noticed within 45 s") {
  ns.add_pool({.name = "old", .labels = {"old"}});
  auto& relay = loop.make<Relay>(loop, cluster_port());
  // With this controller alone and no job, nothing is written or polled.
  start({.flags = {cluster_at(files, "127.0.0.1", relay.port()), "--controllers=webhook"}});
  relay.stall();
  ns.add_pool({});
  CHECK(loop.eventually([&] { return service().metric("pools") == 2; }, 45s));
  CHECK(deliver({}) == "scaled ci by 1");
  CHECK_THAT(service().child().output(), has("cannot follow a kind"));
}

TEST_CASE_METHOD(Scenario, "after etcd is restored, the service works from what it holds") {
  ns.add_pool({.max = 200});
  start();
  CHECK(deliver({}) == "scaled ci by 1");
  CHECK(ns.await_replicas(1) == 1);
  LocalCluster::instance().back_up(loop);
  ns.add_pool({.name = "lost", .labels = {"lost"}});
  for (const JobPayload& job : jobs(50, {.id = 2})) {
    deliver(job);
  }
  CHECK(ns.await_replicas(51) == 51);

  LocalCluster::instance().restore(loop);
  CHECK(loop.eventually([&] { return service().metric("pools") == 1; }));
  CHECK(deliver({.id = 99}) == "scaled ci by 1");
  CHECK(ns.await_replicas(2) == 2);
}

TEST_CASE_METHOD(Scenario, "stored times are the API server's, whatever the node's clock does",
                 "[optimised]") {
  const auto set_clock = [&](const std::string& offset) { return files.write("faketime", offset); };
  const ServiceProcess::Options skewed{
      .environment = {{"LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1"},
                      {"FAKETIME_TIMESTAMP_FILE", set_clock("+15m")},
                      {"FAKETIME_NO_CACHE", "1"},
                      {"FAKETIME_DONT_FAKE_MONOTONIC", "1"}}};
  ns.add_pool({});
  CHECK_THAT(run({"doctor"}, skewed).output, has("this machine's clock is 1") && has("ahead of"));
  CHECK_THAT(run({"doctor"}).output, has("ok       clock:"));

  start(skewed);
  int id = 0;
  for (const char* offset : {"+15m", "+35m", "+15m"}) {
    set_clock(offset);
    deliver({.id = ++id});
    const auto reservations = ns.hra().reservations;
    REQUIRE(std::ssize(reservations) == id);
    CHECK(std::chrono::abs(reservations.back().expiration_time.value() -
                           (loop.timestamp() + 10min)) < 10s);
  }
}

}  // namespace
}  // namespace autoscaler::test
