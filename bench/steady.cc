#include "bench/subject.h"

namespace autoscaler::bench {
namespace {

constexpr auto interval = 20ms;

// The two writes that an event needs. Only the first comes before the reply.
Load::Item bare_writes(const test::TestNamespace& ns, int pool, std::int64_t job, bool queued,
                       Timestamp now) {
  const k8s::ObjectKey key = ns.key(pool_name(pool));
  const std::string reservation = fmt::format(
      R"({{"name":"acme/app#{}","replicas":1,"effectiveTime":"{}","expirationTime":"{}"}})", job,
      format_timestamp(now), format_timestamp(now + 30min));
  const int replicas = queued ? 1 : 0;
  return {
      bare_patch(
          hra::hra_resource.object_path(key),
          fmt::format(
              R"({{"metadata":{{"annotations":{{"ledger":"{}"}}}},"spec":{{"capacityReservations":[{}]}}}})",
              job * 2 + replicas, queued ? reservation : "")),
      bare_patch(summerwind::deployment_resource.object_path(key),
                 fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas))};
}

// Each pool in turn gets a job, and then each job finishes.
class Stream {
 public:
  explicit Stream(const Plan& plan) : plan_(plan), pools_(plan.size(100, 10)) {
    add_pools(bare_, pools_);
    add_pools(served_, pools_);
    subject_.emplace(plan, served_, true);
    await_rest(plan, loop_, served_);
  }

  Figure time_replies(const std::string& condition) {
    const int events = plan_.size(600, 20);
    const int slices = plan_.size(5, 1);
    Paired stored;
    std::size_t refused = 0;
    for (int slice = 0; slice < slices; ++slice) {
      const auto [floor, load] = next_loads(events);
      LoadResult bare_result;
      subject_->paused_during([&] { bare_result = run_load(floor); });
      const LoadResult result = run_load(load);
      if (bare_result.failed > 0) {
        throw std::runtime_error("a bare write failed");
      }
      refused += result.failed;
      stored.add(bare_result.milliseconds, result.milliseconds);
      // Long enough for the last replicas and statuses. Events go on in the next slice.
      let_time_pass(loop_, plan_.is_peer() ? 7s : Duration(plan_.size(4'000, 100)));
    }
    // A peer may answer before it has stored anything.
    return {fmt::format("50 events/s over {} pools for {} s{}, p99 to stored", pools_,
                        slices * events * interval / 1s, condition),
            fmt::format("{:.1f} ms", stored.floor(0.99)),
            fmt::format("{:.1f} ms{}; {} refused", stored.measured(0.99),
                        plan_.is_peer() ? " to the reply" : "", refused),
            stored.spread(0.99),
            "at most 2, none refused",
            refused == 0 && stored.ratio(0.99) <= 2};
  }

  // Without a break, and once the stream is under way.
  Figure count_writes() {
    const int events = plan_.size(3'000, 20);
    run_load(next_loads(plan_.size(600, 20)).second);
    const std::int64_t all_before = writes_so_far(served_);
    const std::int64_t before = writes_so_far(served_, Events::left_out);
    run_load(next_loads(events).second);
    const double writes =
        static_cast<double>(writes_so_far(served_, Events::left_out) - before) / events;
    const double all = static_cast<double>(writes_so_far(served_) - all_before) / events;
    return {"API writes for each event of that stream",
            "2",
            fmt::format("{:.2f}; {:.2f} with Events", writes, all),
            fmt::format("{:.2f}", writes / 2),
            "2.1",
            writes < 2.15};
  }

 private:
  // The floor's, and the subject's.
  std::pair<Load, Load> next_loads(int events) {
    Load floor = api_server_load({}, 64);
    Load load = subject_->load({}, 64);
    floor.interval = load.interval = interval;
    for (const int end = event_ + events; event_ < end; ++event_) {
      const int pool = event_ % pools_;
      const bool queued = event_ / pools_ % 2 == 0;
      const int job = 1 + event_ - (queued ? 0 : pools_);
      floor.items.push_back(bare_writes(bare_, pool, job, queued, loop_.timestamp()));
      load.items.push_back(delivery_of(job_for(pool, job, queued ? "queued" : "completed")));
    }
    return {floor, load};
  }

  const Plan& plan_;
  int pools_;
  int event_ = 0;
  test::TestLoop loop_{test::TestLoop::Time::flowing};
  test::TestNamespace bare_{loop_};
  test::TestNamespace served_{loop_};
  std::optional<Subject> subject_;
};

}  // namespace

Figures measure_steady_load(const Plan& plan) {
  Stream stream(plan);
  Figures figures{stream.time_replies(""), stream.count_writes()};
  const test::Child hog({"prlimit", "--cpu=600", "sh", "-c", "while :; do :; done"});
  figures.push_back(stream.time_replies(", beside a process that keeps a core busy"));
  return figures;
}

}  // namespace autoscaler::bench
