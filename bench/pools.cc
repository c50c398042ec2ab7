#include "bench/subject.h"

namespace autoscaler::bench {
namespace {

enum class Match : std::uint8_t { none, one, all };

// A subject with pools of its own, at rest.
class Estate {
 public:
  Estate(const Plan& plan, test::TestLoop& loop, int pools, bool tls = true)
      : plan_(plan), loop_(loop), ns_(loop) {
    add_pools(ns_, pools);
    subject_.emplace(plan, ns_, tls);
    await_rest(plan, loop, ns_);
  }

  const Subject& subject() const { return *subject_; }
  test::TestNamespace& ns() { return ns_; }
  // The deliveries that a peer has refused since this was last asked.
  std::size_t take_refused() { return std::exchange(refused_, 0); }

  // With the writes that follow from them.
  double microseconds_per_delivery(Match match) {
    Load load = subject_->load({});
    if (match == Match::none) {
      load.items.assign(static_cast<std::size_t>(plan_.size(plan_.is_peer() ? 100 : 3'000, 20)),
                        delivery_of({.labels = {"self-hosted", "linux", "gpu"}}));
    } else {
      add_jobs(match, load);
    }
    const double before = subject_->cpu_seconds();
    const std::size_t failed = run_load(load).failed;
    if (failed > 0 && !plan_.is_peer()) {
      throw std::runtime_error("a delivery was refused");
    }
    refused_ += failed;
    if (match != Match::none) {
      let_time_pass(loop_, plan_.is_peer() ? 3500ms : Duration(plan_.size(1'100, 100)));
    }
    return (subject_->cpu_seconds() - before) * 1e6 / static_cast<double>(load.items.size());
  }

 private:
  // Each event finds its pool's last write done, so each is stored by a write of its own.
  void add_jobs(Match match, Load& load) {
    constexpr int pools = 5;
    load.interval = match == Match::one ? 20ms : 60ms;
    for (int batch = 0; batch < plan_.size(match == Match::one ? 6 : 3, 1);
         ++batch, last_job_ += pools) {
      for (const char* action : {"queued", "completed"}) {
        for (int pool = 0; pool < pools; ++pool) {
          test::JobPayload job = job_for(pool, last_job_ + 1 + pool, action);
          job.labels.resize(match == Match::all ? 2 : 3);
          load.items.push_back(delivery_of(job));
        }
      }
    }
  }

  const Plan& plan_;
  test::TestLoop& loop_;
  test::TestNamespace ns_;
  std::optional<Subject> subject_;
  std::int64_t last_job_ = 0;
  std::size_t refused_ = 0;
};

Figure measure_idle(const Plan& plan, test::TestLoop& loop, Estate& estate, int pools) {
  const std::chrono::seconds length(plan.size(60, 1));
  const std::int64_t writes_before = writes_so_far(estate.ns());
  const double cpu_before = estate.subject().cpu_seconds();
  let_time_pass(loop, length);
  const double percent =
      100 * (estate.subject().cpu_seconds() - cpu_before) / static_cast<double>(length.count());
  const std::int64_t writes = writes_so_far(estate.ns()) - writes_before;
  return {.work = fmt::format("Idle for {} s at {} pools", length.count(), pools),
          .measured = fmt::format("{} writes; {:.2f}% of a core", writes, percent),
          .goal = "no write; under 0.5%",
          .reached = writes == 0 && percent < 0.5};
}

}  // namespace

Figures measure_many_pools(const Plan& plan) {
  const int pools = plan.size(1'000, 30);
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Estate many(plan, loop, pools);
  const Figure idle = measure_idle(plan, loop, many, pools);
  Estate few(plan, loop, 10);

  Figures figures;
  for (const auto& [match, name] :
       {std::pair{Match::none, "no pool"}, {Match::one, "one pool"}, {Match::all, "every pool"}}) {
    Paired cost;
    for (int slice = 0; slice < plan.size(plan.is_peer() ? 3 : 5, 1); ++slice) {
      const double floor = few.microseconds_per_delivery(match);
      cost.add({floor}, {many.microseconds_per_delivery(match)});
    }
    std::string aside = plan.is_peer() ? fmt::format("; {:.0f} µs at 10", cost.floor()) : "";
    if (const std::size_t refused = few.take_refused() + many.take_refused(); refused > 0) {
      aside += fmt::format("; {} refused", refused);
    }
    figures.push_back({fmt::format("CPU per delivery at {} pools, matching {}", pools, name),
                       fmt::format("{:.0f} µs at 10 pools", cost.floor()),
                       fmt::format("{:.0f} µs{}", cost.measured(), aside), cost.spread(),
                       "at most 1.25", cost.ratio() <= 1.25});
  }
  for (const auto& [estate, count, goal] : {std::tuple{&few, 10, 20}, {&many, pools, 40}}) {
    const double peak = estate->subject().peak_megabytes();
    figures.push_back({.work = fmt::format("Peak memory at {} pools", count),
                       .measured = fmt::format("{:.1f} MB", peak),
                       .goal = fmt::format("{} MB", goal),
                       .reached = peak <= goal});
  }
  figures.push_back(idle);
  return figures;
}

// The machine's speed drifts by more than the two differ, so they take turns.
Figures compare_cpu(const Plan& own, const Plan& peer) {
  test::TestLoop loop(test::TestLoop::Time::flowing);
  Estate with_tls(own, loop, 10);
  Estate without_tls(own, loop, 10, false);
  Estate theirs(peer, loop, 10);
  Paired https;
  Paired http;
  for (int slice = 0; slice < own.size(30, 1); ++slice) {
    const double floor = theirs.microseconds_per_delivery(Match::one);
    https.add({floor}, {with_tls.microseconds_per_delivery(Match::one)});
    http.add({floor}, {without_tls.microseconds_per_delivery(Match::one)});
  }
  return {{"CPU per delivery at 10 pools, matching one pool, in turns with the peer",
           fmt::format("{:.0f} µs in the peer; {} refused", https.floor(), theirs.take_refused()),
           fmt::format("{:.0f} µs", https.measured()), https.spread(), "at most 0.75",
           https.ratio() <= 0.75},
          {"The same over plain HTTP, as the peer serves it",
           fmt::format("{:.0f} µs in the peer", http.floor()),
           fmt::format("{:.0f} µs", http.measured()), http.spread()}};
}

}  // namespace autoscaler::bench
