// The lifecycle's rules, one reading at a time.

#include "runners/lifecycle/rules/ending.h"
#include "runners/lifecycle/rules/health.h"
#include "runners/lifecycle/rules/leaving.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace runners;
using Step = Departure::Step;

// A runner that started an hour ago.
struct OneLife : Life {
  OneLife() {
    own->registration.emplace();
    own->runner_name = github::RunnerName("r");
    own->bound = own->started = own->created = t0 - 1h;
    pod = own;
    is_owned = true;
  }

  // GitHub lists it so, `later` than it last did.
  void read(Listed state, std::chrono::seconds later = 0s) {
    now += later;
    Sighting sighting{.began = MonoTime() + (now - t0), .at = now, .answered = now};
    if (state == Listed::no_such_scope) {
      sighting.outcome = Sighting::Outcome::no_such_scope;
    } else if (state >= Listed::offline) {
      sighting.runner = {.busy = state == Listed::busy,
                         .id = github::RunnerId(1),
                         .offline = state == Listed::offline};
    }
    readings = after(readings, sighting, marks.id);
    fresh = leaving_since || own->stopped ? after(fresh, sighting, marks.id) : fresh;
    own->marks = marks = marks_for(*this, settings, now);
  }

  Departure departure() const { return departure_of(*this, settings, now); }
  Ailment ailment() const { return health_of(*this, settings, now).ailment; }

  std::shared_ptr<RunnerPod> own = std::make_shared<RunnerPod>();
  LifeSettings settings;
  Timestamp now = t0;
};

TEST_CASE_METHOD(OneLife, "only a pod that has no node is deleted unasked") {
  leaving_since = t0;
  own->started.reset();
  CHECK_FALSE(departure().may_delete);
  own->bound.reset();
  CHECK(departure().may_delete);
}

TEST_CASE_METHOD(OneLife, "a job is waited for until its pod stops, or for five days") {
  leaving_since = t0;
  job = {github::JobId(1)};
  CHECK(departure().changes_at == t0 + 120h);
  now = t0 + 119h;
  CHECK_FALSE(departure().may_delete);
  own->stopped = GENERATE(true, false);
  now += own->stopped ? 0h : 1h;
  CHECK(departure().may_delete);
}

TEST_CASE_METHOD(OneLife, "a persistent runner that is still getting jobs is never given up on") {
  own->ephemeral = false;
  leaving_since = t0;
  read(Listed::busy);
  read(Listed::busy, 200h);
  CHECK_FALSE(departure().may_delete);
}

TEST_CASE_METHOD(OneLife, "a runner whose name is hidden goes only if it plainly cannot start") {
  own->runner_name = {};
  own->started.reset();
  leaving_since = t0;
  CHECK_FALSE(departure().may_delete);
  own->cannot_start = true;
  CHECK(departure().may_delete);
}

TEST_CASE_METHOD(OneLife,
                 "a runner that turns up after it was found missing is removed by its id") {
  leaving_since = t0;
  marks.unregistered = true;
  read(Listed::offline);
  CHECK(departure().step == Step::remove);
}

TEST_CASE_METHOD(OneLife,
                 "a job in a scope that has gone holds up only a pool that is not deleted") {
  is_deleted = GENERATE(true, false);
  leaving_since = t0;
  read(Listed::busy);
  read(Listed::no_such_scope, 5s);
  read(Listed::no_such_scope, 2min);
  CHECK(departure().may_delete == is_deleted);
}

TEST_CASE_METHOD(OneLife, "with an id, a runner is removed by it, whatever the list says") {
  read(Listed::idle);
  leaving_since = now;
  read(Listed::absent, 5s);
  read(Listed::absent, 5s);
  CHECK(departure().step == Step::remove);
  CHECK_FALSE(departure().may_delete);
}

TEST_CASE_METHOD(OneLife, "without an id, it takes two lists, and the second must be recent") {
  leaving_since = t0;
  read(Listed::absent);
  read(Listed::absent, 4s);
  CHECK_FALSE(departure().may_delete);
  read(Listed::absent, 1s);
  CHECK(departure().may_delete);
  now += 6s;
  CHECK_FALSE(departure().may_delete);
  read(Listed::idle);
  CHECK(departure().step == Step::remove);
}

TEST_CASE_METHOD(OneLife,
                 "a persistent runner is idle after two readings, and an ephemeral one never") {
  own->ephemeral = GENERATE(true, false);
  read(Listed::busy);
  read(Listed::idle, 5s);
  read(Listed::idle, 59s);
  CHECK(is_busy(*this));
  read(Listed::idle, 1s);
  CHECK(is_busy(*this) == own->ephemeral);
}

TEST_CASE_METHOD(OneLife, "a runner that was online is useless after two minutes away") {
  const Listed away = GENERATE(Listed::offline, Listed::absent);
  read(Listed::idle);
  read(away, 1min);
  read(away, 119s);
  CHECK(ailment() == Ailment::none);
  read(away, 1s);
  CHECK(ailment() == Ailment::offline);
}

TEST_CASE_METHOD(OneLife,
                 "a runner that outlasts its job by a minute has hung, by its marks alone") {
  marks = {.busy_since = t0 - 1h, .job_ended = t0 - 59s};
  CHECK(ailment() == Ailment::none);
  now += 1s;
  CHECK(ailment() == Ailment::hung);
}

TEST_CASE_METHOD(OneLife,
                 "only a list from after its time is up shows that a runner never registered") {
  own->started = t0 - 9min;
  read(Listed::absent);
  now += 1h;
  CHECK(ailment() == Ailment::none);
  read(Listed::absent);
  CHECK(ailment() == Ailment::never_registered);
}

TEST_CASE_METHOD(OneLife, "GitHub is asked nothing for a pod whose owner does not exist") {
  is_owned = false;
  leaving_since = t0;
  marks.id = github::RunnerId(1);
  CHECK(departure().step == Step::wait);
  own->stopped = true;
  CHECK(departure().step == Step::done);
}

TEST_CASE_METHOD(OneLife, "one list lets a stopped runner go only if its job had ended first") {
  const bool ended_first = GENERATE(true, false);
  own->stopped = true;
  own->exited = t0;
  marks = {.busy_since = t0 - 1h, .job_ended = ended_first ? t0 - 1s : t0};
  read(Listed::absent);
  CHECK(departure().step == (ended_first ? Step::done : Step::list));
}

TEST_CASE_METHOD(OneLife, "an exit with 0 is judged by what happened at GitHub") {
  own->stopped = true;
  own->exited = t0;
  const auto ending = [&](const LastMoment& last) { return ending_of(*this, last, settings); };
  CHECK(ending({}) == Ending::undecided);
  read(Listed::absent);
  CHECK(ending({.last_missed = t0 - 5s}) == Ending::unseen);
  CHECK(ending({.last_missed = t0 - 1min}) == Ending::used);
  read(Listed::offline, 5s);
  CHECK(ending({}) == Ending::undecided);
  read(Listed::offline, 5s);
  CHECK(ending({}) == Ending::abandoned);
  CHECK(ending({.was_working = true}) == Ending::crashed);
}

TEST_CASE_METHOD(
    OneLife, "a restarted runner is given time to register, and its pod is held until it stops") {
  own->started = leaving_since = t0;
  own->restarts = own->exits = 1;
  read(Listed::offline);
  CHECK(departure().step == Step::list);
  read(Listed::idle, 5s);
  CHECK(departure().step == Step::remove);
  own->marks.unregistered = marks.unregistered = true;
  CHECK(departure().may_delete);
  CHECK(departure().step == Step::wait);
}

TEST_CASE_METHOD(OneLife,
                 "a runner that may have another name is not taken for one that never registered") {
  own->name_is_unsure = true;
  read(Listed::absent);
  CHECK(ailment() == Ailment::unlisted);
  read(Listed::offline, 5s);
  CHECK(ailment() == Ailment::never_registered);
}

TEST_CASE_METHOD(
    OneLife, "a pod that has just got its node is given time to register, whatever its status") {
  own->started.reset();
  own->bound = leaving_since = t0;
  read(Listed::absent);
  read(Listed::absent, 5s);
  CHECK_FALSE(departure().may_delete);
  read(Listed::absent, 15s);
  CHECK(departure().may_delete);
}

TEST_CASE_METHOD(OneLife,
                 "a removed runner that its kubelet may restart is held until it has stopped") {
  own->may_restart = GENERATE(false, true);
  leaving_since = t0;
  marks.id = github::RunnerId(1);
  own->marks.unregistered = marks.unregistered = true;
  CHECK(departure().may_delete);
  CHECK(departure().step == (own->may_restart ? Step::wait : Step::done));
}

TEST_CASE("the pause after failures doubles up to five minutes") {
  CHECK(pause_after(2) == 0s);
  CHECK(pause_after(3) == 1s);
  CHECK(pause_after(6) == 8s);
  CHECK(pause_after(1000) == 5min);
}

}  // namespace
}  // namespace autoscaler::test
