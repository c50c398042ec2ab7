#include <fmt/ranges.h>

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

// The service may map 256 MB at most, which is stricter than a limit on resident memory.
struct Capped : Scenario {
  void start_capped(bool tls) {
    start({.flags = tls ? Names{} : Names{"--tls-cert-file=", "--tls-private-key-file="},
           .wrapper = {"prlimit", "--as=256000000"}});
  }

  // In kB, from a line of /proc/PID/status.
  std::int64_t memory(const std::string& line) {
    const std::string status =
        file_content(fmt::format("/proc/{}/status", service().child().pid()));
    return std::stoll(status.substr(status.find(line + ':') + line.size() + 1));
  }
};

TEST_CASE_METHOD(Capped,
                 "slow, idle, oversized and nested requests are refused while good ones go on",
                 "[load]") {
  const bool tls = GENERATE(false, true);
  ns.add_pool({.max = 1000});
  start_capped(tls);
  const std::string head = "POST / HTTP/1.1\r\nContent-Length: 2000000\r\n";
  const Names openings{"", "POST / HT", head + "\r\n" + std::string(100'000, 'x')};
  std::list<RawClient> slow;
  for (std::size_t i = 0; i < 1500; ++i) {
    slow.emplace_back(port_of(service().webhook_url()))
        .send(tls ? "\x16\x03\x01" : openings[i % 3]);
  }
  // Those stall in the handshake. These finish it, and stall afterwards.
  std::list<Child> slow_inside_tls;
  for (const std::string& opening : tls ? openings : Names()) {
    slow_inside_tls.emplace_back(
        Names{"sh", "-c", R"(exec openssl s_client -quiet -connect "127.0.0.1:$0" <"$1")",
              std::to_string(port_of(service().webhook_url())),
              files.write(std::to_string(opening.size()), opening)});
  }

  const auto status_of = [&](std::string body) {
    return service().send(signed_delivery(service().webhook_url(), std::move(body))).status;
  };
  for (const JobPayload& job : jobs(20)) {
    CHECK(deliver(job) == "scaled ci by 1");
    CHECK(status_of(std::string(3'000'000, ' ')) == 413);
    CHECK(status_of(std::string(2'000'000, '[')) == 400);
    CHECK(service().get(service().webhook_url() + "/readyz").status == 200);
  }
  std::string widest = "[0";
  while (widest.size() < 2'000'000) {
    widest += ",0";
  }
  CHECK(status_of(widest + ']') == 400);

  CHECK(loop.eventually([&] { return std::ranges::all_of(slow, &RawClient::closed); }, 15s));
  const auto got_the_right_answer = [&](RawClient& client) {
    // Before the handshake, a reply could only be plain text.
    return tls ? client.received().empty()
               : client.received().starts_with("HTTP/1.1 408") ||
                     client.received().starts_with("HTTP/1.1 503");
  };
  CHECK(std::ranges::all_of(slow, got_the_right_answer));
  for (Child& client : slow_inside_tls) {
    CHECK(loop.eventually([&] { return client.exit_code().has_value(); }, 15s));
    CHECK_THAT(client.output(), has("HTTP/1.1 408") || has("HTTP/1.1 503"));
  }
  CHECK(ns.await_replicas(20) == 20);
  WARN(fmt::format("peak memory {} TLS: {} kB", tls ? "with" : "without", memory("VmHWM")));
}

TEST_CASE_METHOD(Capped, "memory is flat across 100,000 jobs", "[load]") {
  constexpr int pools = 4;
  constexpr int connections = 600;
  for (int i = 0; i < pools; ++i) {
    ns.add_pool({.name = fmt::format("p{}", i), .labels = {fmt::format("p{}", i)}});
  }
  start_capped(false);
  const auto run_jobs = [&](int first, int last) {
    std::vector<JobPayload> events;
    const auto add = [&](const char* action, int id) {
      events.push_back(
          {.action = action, .id = id, .labels = {fmt::format("p{}", id % pools)}, .padding = 0});
    };
    // A job that ended before its start was stored would never be reserved.
    constexpr int lag = connections;
    for (int id = first; id < last + lag; ++id) {
      if (id < last) {
        add("queued", id);
      }
      if (id - lag >= first) {
        add("completed", id - lag);
      }
    }
    deliver_together(events, connections);
    for (int i = 0; i < pools; ++i) {
      REQUIRE(ns.await_replicas(0, fmt::format("p{}", i)) == 0);
    }
  };
  // Each pool's memory of finished jobs is full before the first sample.
  std::vector<std::int64_t> heap;
  std::vector<std::int64_t> resident;
  for (int first = 1; first < 100'000; first += 20'000) {
    run_jobs(first, first + 20'000);
    // The least of some, since the burst's last writes and watch events may still be under way.
    heap.push_back(service().metric("heap_bytes") / 1024);
    for (int sample = 0; sample < 20; ++sample) {
      loop.eventually([] { return false; }, 100ms);
      heap.back() = std::min(heap.back(), service().metric("heap_bytes") / 1024);
    }
    resident.push_back(memory("VmRSS"));
  }
  WARN(fmt::format("kB after each 20,000 jobs: {} in use, {} resident", heap, resident));
  CHECK(service().metric(R"(deliveries_total{outcome="reserved"})") == 100'000);
  CHECK(service().metric(R"(deliveries_total{outcome="released"})") == 100'000);
  // A sample can be megabytes high with no leak, so the least of the last three counts. The
  // smallest leak, of one 32-byte block a job, would add at least 1,250 kB to that.
  CHECK(heap.front() > 0);
  CHECK(*std::min_element(heap.begin() + 2, heap.end()) - heap.front() < 1'000);
  // This follows the highest burst so far, which varies by a tenth. It bounds fragmentation.
  CHECK(resident.back() < resident.front() * 5 / 4);
}

TEST_CASE_METHOD(Scenario,
                 "under load, statuses share their writes, and none is lost at a shutdown",
                 "[load]") {
  constexpr int pools = 30;
  constexpr int rounds = 10;
  for (int i = 0; i < pools; ++i) {
    ns.add_pool({.name = fmt::format("p{}", i), .labels = {fmt::format("p{}", i)}});
  }
  start();
  for (int round = 1; round <= rounds; ++round) {
    for (int i = 0; i < pools; ++i) {
      deliver({.id = round * pools + i, .labels = {fmt::format("p{}", i)}, .padding = 0});
    }
  }
  CHECK(service().metric(R"(writes_total{kind="status"})") < pools * rounds / 2);
  CHECK(service().stop() == 0);
  for (int i = 0; i < pools; ++i) {
    CHECK(ns.hra(fmt::format("p{}", i)).status.desired_replicas == rounds);
  }
}

TEST_CASE_METHOD(Capped, "an HRA holds 5,000 jobs, and a full one still releases", "[load]") {
  ns.add_pool({.max = 100});
  start_capped(false);
  deliver_together(jobs(5'000, {.id = 100'520'616'165}), 500);
  CHECK(ns.reservations().size() == 5'000);
  CHECK(ns.await_replicas(100) == 100);

  deliver_together(jobs(1'000), 900);
  const auto refused = service().deliver({.id = 1'001});
  CHECK(refused.status == 503);
  CHECK_THAT(refused.body, has("as many reservations as Kubernetes can store"));
  CHECK(deliver({.action = "completed"}) == "scaled ci by -1");
}

TEST_CASE_METHOD(Scenario, "a payload past a limit gets a 400 that names it") {
  ns.add_pool({});
  start();
  const auto refusal_of = [&](const JobPayload& job) {
    const http::Response reply = service().deliver(job);
    CHECK(reply.status == 400);
    return reply.body;
  };
  CHECK(deliver({.labels = Names(100, "ci")}) == "scaled ci by 1");
  CHECK_THAT(refusal_of({.labels = Names(101, "ci")}), has("limit of 100 labels"));
  CHECK_THAT(refusal_of({.labels = Names(400'000, "a")}), has("limit of 100 labels"));
  CHECK_THAT(refusal_of({.labels = {std::string(8193, 'a')}}), has("limit of 8192 bytes"));
  CHECK_THAT(refusal_of({.runner = std::string(257, 'a')}), has("limit of 256 bytes"));
}

TEST_CASE_METHOD(Scenario,
                 "with few descriptors, idle clients block neither deliveries nor probes") {
  ns.add_pool({});
  start({.flags = {"--tls-cert-file=", "--tls-private-key-file="},
         .wrapper = {"prlimit", "--nofile=256"}});
  std::list<RawClient> idle;
  for (int i = 0; i < 300; ++i) {
    for (const std::string& url : {service().webhook_url(), service().metrics_url()}) {
      idle.emplace_back(port_of(url)).send("GET /healthz HTTP/1.1\r\n\r\n");
    }
  }
  CHECK(deliver({}) == "scaled ci by 1");
  CHECK(service().get(service().metrics_url() + "/healthz").status == 200);
}

TEST_CASE_METHOD(Scenario, "a quiet connection is closed after --idle-timeout") {
  start({.flags = {"--tls-cert-file=", "--tls-private-key-file=", "--idle-timeout=1s"}});
  RawClient client(port_of(service().webhook_url()));
  client.send("GET /healthz HTTP/1.1\r\n\r\n");
  CHECK(loop.eventually([&] { return client.closed(); }, 8s));
  CHECK_THAT(client.received(), has("200 OK"));
}

TEST_CASE_METHOD(Scenario,
                 "a log that nobody reads drops lines, counts them, and holds up no shutdown") {
  // The reader passes lines on until the service is ready, and then keeps the pipe open unread.
  const std::string wrapper = files.write_script("stall", fmt::format(R"(mkfifo {0}
      (sed -u '/"msg":"ready"/q' >&2; while kill -0 $$ 2>/dev/null; do sleep 1; done) <{0} &
      exec "$@" 2>{0})",
                                                                      files / "pipe"));
  start({.wrapper = {wrapper}});
  deliver_together(jobs(3000, {.labels = {"elsewhere"}, .padding = 0}));
  CHECK(service().metric("log_lines_dropped_total") > 0);
  CHECK(service().stop() == 0);
}

TEST_CASE_METHOD(Scenario, "a full ledger is a fault, and still takes a job that has started") {
  ns.add_pool({});
  const std::string entry = fmt::format(R"({{"name":"manual","replicas":0,"expirationTime":"{}"}})",
                                        format_timestamp(loop.timestamp() + 1h));
  ns.patch_hra_spec("ci", R"("capacityReservations":[)" + join(Names(6000, entry), ",") + ']');
  ns.add_pod("ours", "ci");
  start();
  CHECK(service().deliver({}).status == 503);
  await_event("new jobs are refused");
  CHECK(run({"doctor"}).exit_code == 1);
  // On a busy machine, so large a write can outlast the reply.
  await([&] {
    const auto reply = service().deliver({.action = "in_progress", .id = 2, .runner = "ours"});
    if (reply.status != 200) {
      REQUIRE_THAT(reply.body, has("still being tried"));
    }
    return reply.status == 200;
  });
  CHECK(ns.await_replicas(1) == 1);
  ns.remove(hra::hra_resource, "ci");
}

TEST_CASE_METHOD(Scenario, "another cluster's runner is looked for without a list of every pod") {
  TestNamespace other(loop);
  const std::vector<std::string> labels{ns.name().str()};
  ns.add_pool({.labels = labels});
  other.add_pool({.labels = labels});
  start({.flags = {"--watch-namespace="}});
  // The pools of other tests are seen too, and may know a smaller id.
  deliver({.action = "in_progress", .id = 987'654'321, .labels = labels, .runner = "theirs"});
  const auto lookups = [&] {
    return matches_of(R"("requestURI":"([^"?]*)\?[^"]*name%3[Dd]theirs)",
                      file_content(LocalCluster::instance().file("audit.log")));
  };
  loop.eventually([&] { return lookups().size() == 2; });
  CHECK(lookups() == std::set{k8s::pod_resource.collection_path(ns.name()),
                              k8s::pod_resource.collection_path(other.name())});
}

}  // namespace
}  // namespace autoscaler::test
