#pragma once

#include <functional>
#include <list>
#include <stdexcept>
#include <string>

#include "bench/figures.h"
#include "bench/load.h"
#include "tests/support/local_cluster.h"

namespace autoscaler::bench {

// What to measure, and for how long.
struct Plan {
  struct Replay {
    std::string trace;  // A file; empty for a generated one.
    std::vector<double> percents{90};
    int start_seconds = 60;
    std::string plot;
  };

  bool is_peer() const { return !peer_webhook.empty(); }
  int size(int in_full, int in_short) const { return is_short ? in_short : in_full; }

  bool is_short = false;
  int rounds = 200;          // Of the reaction.
  std::string peer_webhook;  // Both are empty for our own program.
  std::string peer_manager;
  Replay replay;
};

// A program runs, but has answered no delivery since its start.
class NoAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The program under test, running for one namespace. It is killed when this goes. Failures throw.
class Subject {
 public:
  enum class Kind : std::uint8_t {
    whole,
    receiver,  // Of a peer, only its webhook server.
    bare_server,
  };

  static constexpr std::chrono::minutes start_limit{2};

  // Returns once it has answered a delivery with a 200. A peer serves no TLS.
  Subject(const Plan& plan, const test::TestNamespace& ns, bool tls, Kind kind = Kind::whole);
  ~Subject();
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  // A load that is aimed at it.
  Load load(std::vector<Load::Item> items, int connections = 1) const {
    return {.port = port_, .tls = tls_, .items = std::move(items), .connections = connections};
  }
  std::string url() const;

  // Stops its processes during `work`, so that what it has still to write weighs on no floor.
  void paused_during(const std::function<void()>& work) const;

  double seconds_to_ready() const { return seconds_to_ready_; }
  // Both add up its processes.
  double cpu_seconds() const;
  double peak_megabytes() const;

 private:
  void signal(int number) const;
  void start(const std::string& program, std::vector<std::string> flags,
             const test::TestNamespace& ns, const std::string& account);

  test::TempDir files_;
  std::uint16_t port_;
  bool tls_;
  double seconds_to_ready_ = 0;
  std::list<test::Child> processes_;
};

double cpu_seconds_of(const test::Child& process);
double peak_megabytes_of(const test::Child& process);

// Pools "pool-0" and on, of one organization and at 0 replicas. Each has the label "linux", and its
// name.
std::string pool_name(int number);
void add_pools(test::TestNamespace& ns, int count, int max_replicas = 10);

// An event of a job that only that pool can take.
test::JobPayload job_for(int pool, std::int64_t id, const std::string& action = "queued");

// A merge patch as the cluster's administrator, and a load of them.
std::string bare_patch(const std::string& path, const std::string& patch);
Load api_server_load(std::vector<Load::Item> items, int connections);

// The writes that the API server has had for pools and Events, by its own count, with conflicts.
enum class Events : std::uint8_t { counted, left_out };
std::int64_t writes_so_far(test::TestNamespace& ns, Events events = Events::counted);

// Keeps the loop, and so its watches and stand-ins, running meanwhile.
void let_time_pass(test::TestLoop& loop, Duration length);

// Waits until a subject has made all the writes that it is going to.
void await_rest(const Plan& plan, test::TestLoop& loop, test::TestNamespace& ns);

// Each gives its rows of the table.
Figures measure_reaction(const Plan& plan);
Figures measure_bursts(const Plan& plan);
Figures measure_steady_load(const Plan& plan);
Figures measure_throughput(const Plan& plan);
Figures measure_many_pools(const Plan& plan);
Figures measure_start(const Plan& plan);
// These have no figures for a peer.
Figures measure_pod_creation(const Plan& plan);
Figures measure_pod_changes(const Plan& plan);
Figures measure_spares(const Plan& plan);
Figures measure_wait(const Plan& plan);
Figures measure_many_runners(const Plan& plan);
Figures measure_set_speed(const Plan& plan);
Figures measure_many_sets(const Plan& plan);
// Here the peer is the floor.
Figures compare_cpu(const Plan& own, const Plan& peer);

}  // namespace autoscaler::bench
