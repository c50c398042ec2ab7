#include "scaling/hra/rules/waiting.h"

#include "scaling/hra/rules/handback.h"
#include "scaling/rules/history.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using hra::Change;
using hra::Ledger;

const hra::LedgerPolicy policy{.places = 2, .duration = 10min, .max_job_duration = 6h};

// Job 3 runs, 1 has the other place, and 2 and 4 are in the backlog.
Ledger busy_pool() {
  std::vector<Change> changes;
  for (const int id : {1, 2, 3, 4}) {
    changes.push_back({.job = github::JobId(id), .name = fmt::format("a/b#{}", id)});
  }
  changes.push_back({.kind = Change::Kind::start, .job = github::JobId(3)});
  return update_ledger({{{{"manual", 5, t0, t0 + 100h}}}}, changes, policy, t0).ledger;
}

TEST_CASE("a held job knows its place in line, and what it waits for") {
  const Ledger ledger = busy_pool();
  const auto wait = [&](int id, int replicas, const hra::LedgerPolicy& with = policy,
                        Timestamp now = t0) {
    return wait_of(ledger, *ledger.find(github::JobId(id)), with, replicas, now);
  };
  const scaling::JobCounts counts = count_jobs(ledger, t0);
  CHECK(std::tie(counts.running, counts.waiting, counts.backlog) == std::tuple(1, 1, 2));
  CHECK(wait(3, 2).position == 0);
  CHECK(wait(1, 2).for_runner);
  CHECK_THAT(wait(1, 1).reason, has("has 1 of the 2"));
  CHECK(wait(4, 2).position == 3);
  CHECK(wait(4, 2).line == 3);
  CHECK_THAT(wait(4, 2).reason, has("maxReplicas of 2") && has("job 2 of 2"));
  CHECK_THAT(wait(2, 2, {.places = 9, .share = 2}).reason, has("budget gives it 2 of its 9"));
  CHECK_THAT(wait(1, 2, policy, t0 + 1h).reason, has("expired"));
}

TEST_CASE("a ledger that is handed back has ARC's order and spans, and no record") {
  const Timestamp now = t0 + 1min;
  const Ledger back = hand_back(busy_pool(), 10min, now);
  const std::vector<Ledger::Entry> wanted{{{"a/b#3", 1, now, now + 10min}},
                                          {{"a/b#1", 1, t0, t0 + 10min}},
                                          {{"a/b#2", 1, now, now + 10min}},
                                          {{"a/b#4", 1, now, now + 10min}},
                                          {{"manual", 5, t0, t0 + 100h}}};
  CHECK(back == Ledger{wanted});
  CHECK(hand_back(back, 10min, now + 1s) == back);
}

TEST_CASE("a history keeps each minute's peak for an hour") {
  using Samples = std::vector<scaling::History::Sample>;
  const MonoTime start;
  scaling::History history;
  CHECK(history.peaks(start).empty());
  history.record({5, 1}, start);
  history.record({2, 7}, start + 10s);
  history.record({1, 0}, start + 130s);
  CHECK(history.peaks(start + 3min) == Samples{{5, 7}, {2, 7}, {2, 7}, {1, 0}});
  CHECK(history.peaks(start + 61min).front() == scaling::History::Sample{2, 7});
  CHECK(history.peaks(start + 100h) == Samples(60, {1, 0}));
}

}  // namespace
}  // namespace autoscaler::test
