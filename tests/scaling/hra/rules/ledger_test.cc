#include "scaling/hra/rules/ledger.h"

#include <algorithm>

#include "scaling/hra/rules/job_index.h"
#include "scaling/hra/rules/pacer.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using hra::Change;
using hra::Effect;
using hra::Ledger;
using scaling::JobState;

Change queued(std::int64_t id) {
  return {Change::Kind::reserve, github::JobId(id), fmt::format("acme/app#{}", id)};
}

Change completed(std::int64_t id) {
  return {Change::Kind::finish, github::JobId(id)};
}

Change started(std::int64_t id, bool unknown = false) {
  Change change = queued(id);
  change.kind = Change::Kind::start;
  change.takes_over = unknown;
  return change;
}

struct LedgerFixture {
  std::vector<Effect> apply_all(const std::vector<Change>& changes) {
    auto update = update_ledger(ledger, changes, policy, now);
    ledger = std::move(update.ledger);
    return update.effects;
  }
  Effect apply(const Change& change) { return apply_all({change}).at(0); }

  // Runs each upkeep when it falls due, and checks that it is due no sooner and no later.
  void pass(std::chrono::seconds duration) {
    const Timestamp end = now + duration;
    for (auto due = next_upkeep(ledger); due && *due <= end; due = next_upkeep(ledger)) {
      REQUIRE(update_ledger(ledger, {}, policy, *due - 1s).ledger == ledger);
      now = *due;
      const Ledger before = ledger;
      apply_all({});
      REQUIRE(ledger != before);
    }
    now = end;
  }

  // Such as "1 2 (3)", where 3 is in the backlog.
  std::string jobs() const {
    std::vector<std::string> words;
    for (const auto& entry : ledger.entries) {
      const std::string id = entry.job ? std::to_string(entry.job->id.value()) : "other";
      words.push_back(entry.job && entry.job->state == JobState::backlog ? '(' + id + ')' : id);
    }
    return join(words, " ");
  }

  hra::Reservation& reservation(std::size_t i) { return ledger.entries.at(i).reservation; }

  std::optional<Timestamp> effective_time() const {
    std::optional<Timestamp> latest;
    for (const auto& entry : ledger.entries) {
      latest = std::max(latest, entry.reservation.effective_time);
    }
    return latest;
  }

  Ledger ledger;
  hra::LedgerPolicy policy{10, 10min, 6h};
  Timestamp now = t0;
};

TEST_CASE_METHOD(LedgerFixture, "a queued job holds one reservation, which a repeat only renews") {
  CHECK(apply(queued(1)) == Effect::reserved);
  CHECK(reservation(0) == hra::Reservation{"acme/app#1", 1, t0, t0 + 10min});
  pass(30s);
  Change renamed = queued(1);
  renamed.name = "acme/renamed#1";
  CHECK(apply(renamed) == Effect::already_held);
  CHECK(reservation(0) == hra::Reservation{"acme/app#1", 1, t0, t0 + 10min + 30s});
  pass(10min - 1s);
  CHECK(jobs() == "1");
  pass(1s);
  CHECK(ledger == Ledger());
}

TEST_CASE_METHOD(LedgerFixture, "a finished job holds nothing, in any order and any batching") {
  std::string order = "DDPPQQ";
  do {
    std::vector<Change> changes{queued(9)};
    for (const char event : order) {
      changes.push_back(
          std::map<char, Change>{{'Q', queued(1)}, {'P', started(1)}, {'D', completed(1)}}.at(
              event));
    }
    ledger = {};
    const auto together = apply_all(changes);
    const Ledger batched = std::exchange(ledger, {});
    for (std::size_t i = 0; i < changes.size(); ++i) {
      CHECK(apply(changes[i]) == together[i]);
    }
    CHECK(jobs() == "9");
    CHECK(ledger == batched);
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE_METHOD(LedgerFixture, "finished jobs are remembered for an hour, the newest 2,000") {
  CHECK(apply(completed(1)) == Effect::remembered);
  pass(1h - 1s);
  CHECK(apply(queued(1)) == Effect::already_finished);
  pass(1s);
  CHECK(ledger == Ledger());

  std::vector<Change> many;
  for (std::int64_t id = 2001; id > 0; --id) {
    many.push_back(completed(id));
  }
  apply_all(many);
  CHECK(apply_all({queued(2000), queued(2001)}) ==
        std::vector{Effect::already_finished, Effect::reserved});
}

TEST_CASE_METHOD(LedgerFixture,
                 "others' entries count until they expire, and no job releases them") {
  const hra::Reservation warm{"warm-up", 3, t0, t0 + 1h};
  const hra::Reservation unnamed{"", 1, t0, t0 + 5min};
  ledger.entries = {{warm}, {unnamed}};
  policy.places = 1;
  CHECK(apply_all({completed(7), queued(1)}) ==
        std::vector{Effect::remembered, Effect::backlogged});
  CHECK(reservation(1) == unnamed);
  pass(5min);
  CHECK(jobs() == "other 1");
  CHECK(reservation(0) == warm);
}

TEST_CASE_METHOD(LedgerFixture,
                 "jobs beyond the places wait in order, and get their full duration") {
  policy.places = 2;
  apply_all({queued(5), queued(4), queued(3), queued(2)});
  CHECK(jobs() == "5 4 (3) (2)");
  CHECK(reservation(2).expiration_time == t0 + 24h);
  pass(9min);
  apply(completed(5));
  CHECK(jobs() == "4 3 (2)");
  CHECK(reservation(1) == hra::Reservation{"acme/app#3", 1, now, now + 10min});
  pass(1min);
  CHECK(jobs() == "3 2");

  policy.places = 0;
  apply_all({});
  CHECK(jobs() == "(3) (2)");
  pass(24h - 10min);
  CHECK(jobs().empty());
}

TEST_CASE_METHOD(LedgerFixture, "effectiveTime advances only when a job needs a runner") {
  policy.places = 2;
  apply_all({queued(1), queued(2)});
  pass(10s);
  apply_all({queued(3), queued(1), completed(99)});
  CHECK(effective_time() == t0);

  pass(10s);
  apply(completed(3));
  CHECK(effective_time() == t0 + 20s);

  pass(59s);
  CHECK(effective_time() == t0 + 20s);
  pass(1s);
  CHECK(effective_time() == t0 + 80s);

  now -= 1min;  // Another replica, with a slow clock.
  apply(completed(2));
  CHECK(effective_time() == t0 + 80s);
}

TEST_CASE_METHOD(LedgerFixture, "a running job keeps its place and asks for no runner") {
  policy.places = 1;
  apply_all({queued(1), queued(2)});
  CHECK(apply(started(2)) == Effect::started);
  CHECK(reservation(1).expiration_time == t0 + 6h);
  CHECK(apply(queued(2)) == Effect::already_running);
  CHECK(jobs() == "(1) 2");
  pass(5min);
  CHECK(effective_time() == t0);
}

TEST_CASE_METHOD(LedgerFixture, "an entry that was copied by hand counts once") {
  apply(queued(1));
  ledger.entries.push_back(ledger.entries.front());
  apply_all({});
  CHECK(jobs() == "1");
}

TEST_CASE_METHOD(LedgerFixture, "a full ledger refuses new jobs and still releases") {
  std::vector<Change> changes;
  for (std::int64_t id = 1; id <= 6001; ++id) {
    changes.push_back(queued(id));
  }
  CHECK(std::ranges::count(apply_all(changes), Effect::no_room) == 1);
  CHECK(apply_all({completed(1), queued(6001)}) ==
        std::vector{Effect::released, Effect::backlogged});
  CHECK(is_full(ledger));
  CHECK(apply(started(7000)) == Effect::reserved);
  apply_all({completed(2), completed(3)});
  CHECK_FALSE(is_full(ledger));
}

TEST_CASE_METHOD(LedgerFixture, "no duration holds a runner for a job beyond 48 hours") {
  policy.duration = 100h;
  apply(queued(1));
  now += 47h;
  apply(queued(1));
  CHECK(ledger.entries.at(0).reservation.expiration_time == now + 1h);
}

TEST_CASE("of two copies of a job, every replica removes the same one") {
  const github::JobId id(1);
  const auto holding = [&](JobState state, int moves) {
    return Ledger{.entries = {{{}, hra::JobRecord{.id = id, .state = state, .moves = moves}}}};
  };
  // Best first.
  const std::vector<std::pair<std::string, Ledger>> pools{{"z", {.finished = {{id}}}},
                                                          {"y", holding(JobState::running, 0)},
                                                          {"x", holding(JobState::backlog, 2)},
                                                          {"a", holding(JobState::placed, 1)},
                                                          {"b", holding(JobState::placed, 1)}};
  const bool loser_first = GENERATE(true, false);
  for (std::size_t i = 0; i + 1 < pools.size(); ++i) {
    const auto& [winner, loser] = std::pair(pools[i], pools[i + 1]);
    const auto& first = loser_first ? loser : winner;
    const auto& second = loser_first ? winner : loser;
    hra::JobIndex index;
    CHECK(index.update(key_named(first.first), {}, first.second).empty());
    CHECK(index.update(key_named(second.first), {}, second.second) ==
          std::set{key_named(loser.first)});
    CHECK(index.losers(key_named(loser.first), loser.second) == std::vector{id});
    CHECK(index.losers(key_named(winner.first), winner.second).empty());

    index.update(key_named(winner.first), winner.second, {});
    CHECK(index.losers(key_named(loser.first), loser.second).empty());
  }
}

TEST_CASE_METHOD(LedgerFixture,
                 "a running job is held for the trigger's duration if that is longer") {
  policy.duration = 8h;
  CHECK(apply(started(1)) == Effect::reserved);
  CHECK(reservation(0) == hra::Reservation{"acme/app#1", 1, t0, t0 + 8h});
}

TEST_CASE_METHOD(LedgerFixture,
                 "an unknown job takes over the oldest unnamed entry, and no other") {
  ledger.entries = {
      {{"warm-up", 1, t0 - 9s, t0 + 1h}}, {{"", 1, t0 - 1s, t0 + 1h}}, {{"", 1, t0 - 2s, t0 + 2h}}};
  apply_all({queued(1), started(1)});
  CHECK(apply(started(2, true)) == Effect::took_over);
  CHECK(jobs() == "other other 1 2");
  CHECK(reservation(1).expiration_time == t0 + 1h);
  CHECK(apply_all({started(3, true), started(4, true)}) ==
        std::vector{Effect::took_over, Effect::reserved});
}

TEST_CASE_METHOD(LedgerFixture, "unnamed entries beyond the places wait like ours") {
  policy = {1, GENERATE(10min, 1440min), 6h};
  ledger.entries = {{{"", 1, t0, t0 + 5min}}, {{"", 1, t0, t0 + 5min}}};
  apply_all({});
  CHECK(reservation(1).expiration_time == t0 + 24h);
  pass(5min);
  CHECK(reservation(0).effective_time == now);
  pass(policy.duration);
  CHECK(ledger == Ledger());
}

TEST_CASE_METHOD(LedgerFixture, "a move keeps the job's age, and raises its count") {
  apply(queued(1));
  const Change move = move_of(ledger.entries.at(0), Change::Kind::reserve);
  ledger = {};
  pass(5min);
  apply(move);
  CHECK(ledger.entries.at(0).job == hra::JobRecord{github::JobId(1), t0, JobState::placed, 1});
  CHECK(reservation(0).expiration_time == now + 10min);
}

TEST_CASE_METHOD(LedgerFixture, "a guess is dropped only while the job still rests on it") {
  Change guessed = queued(1);
  guessed.guessed = true;
  const Change drop{Change::Kind::drop_guess, github::JobId(1)};
  CHECK(apply_all({guessed, drop}).back() == Effect::released);
  CHECK(apply_all({guessed, started(1), drop}).back() == Effect::none);
}

TEST_CASE_METHOD(LedgerFixture, "jobs that expire or get a place are named") {
  policy.places = 1;
  apply_all({queued(1), queued(2)});
  const auto update = update_ledger(ledger, {}, policy, t0 + 10min);
  CHECK(update.expired == std::vector{ledger.entries.at(0)});
  CHECK(update.promoted == update.ledger.entries);
}

TEST_CASE("sustained writes are paced by count and by size") {
  const auto writes_in_a_minute = [](std::size_t bytes) {
    hra::Pacer pacer;
    const MonoTime began{24h};
    CHECK(pacer.wait(began) == 0s);
    int writes = 0;
    for (MonoTime now = began; now < began + 1min; now += pacer.wait(now)) {
      pacer.record(bytes, now);
      ++writes;
    }
    return writes;
  };
  CHECK(writes_in_a_minute(100) == (20 * 60) + 10);
  CHECK(writes_in_a_minute(1'000'000) == 8 + 16);
}

TEST_CASE_METHOD(LedgerFixture, "a job that loses its place after a day keeps its reservation") {
  apply(queued(1));
  ledger.entries.at(0).job->queued_at -= 25h;
  policy.places = 0;
  apply_all({});
  CHECK(jobs() == "(1)");
  CHECK(reservation(0).expiration_time == t0 + 23h);
}

TEST_CASE_METHOD(LedgerFixture, "a change that needs room adds no job beyond maxReplicas") {
  const auto if_room = [](std::int64_t id) {
    Change change = queued(id);
    change.needs_room = true;
    return change;
  };
  policy.places = 3;
  policy.share = 0;  // A budget does not make a pool full.
  ledger.entries = {{{"", 1, t0, t0 + 1h}}, {{"", 1, t0, t0}}, {{"extra", 5, t0, t0 + 1h}}};
  CHECK(apply_all({if_room(1), started(2), if_room(3), if_room(1), completed(2), if_room(3),
                   if_room(2)}) == std::vector{Effect::rationed, Effect::reserved, Effect::full,
                                               Effect::already_held, Effect::released,
                                               Effect::rationed, Effect::already_finished});
}

TEST_CASE_METHOD(LedgerFixture,
                 "a budget's share gives the places, where it is below maxReplicas") {
  policy.places = 3;
  policy.share = 1;
  CHECK(apply_all({queued(1), queued(2), queued(3), queued(4)}).back() == Effect::rationed);
  CHECK(jobs() == "1 (2) (3) (4)");
  now += 5s;
  policy.share = 9;
  apply_all({});
  CHECK(jobs() == "1 2 3 (4)");
  CHECK(reservation(1).expiration_time == now + 10min);
  apply(started(3));
  policy.share = 0;
  apply_all({});
  CHECK(jobs() == "(1) (2) 3 (4)");
}

}  // namespace
}  // namespace autoscaler::test
