#include <random>

#include "runners/summerwind/rules/failures.h"
#include "runners/summerwind/rules/runner_plan.h"
#include "runners/summerwind/rules/status_plan.h"
#include "tests/support/builders.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

using namespace summerwind;
using Stage = Member::Stage;
using Names = std::set<std::string>;

struct Pool : PoolSnapshot {
  explicit Pool(int replicas) {
    workload->kind = kinds::runner_set;
    workload->replicas = demand.needed = demand.floor = replicas;
    pool = workload;
  }

  Member& add(const std::string& name, Stage stage = Stage::registered) {
    return members.emplace_back(
        Member{.key = key_named(name), .stage = stage, .runner_name = github::RunnerName(name)});
  }
  int created() const { return plan_pool(*this, t0).create; }
  Names dismissed() const {
    Names names;
    for (const Dismissal& each : plan_pool(*this, t0).dismiss) {
      names.insert(each.runner.name.str());
    }
    return names;
  }

  std::shared_ptr<Workload> workload = std::make_shared<Workload>();
};

TEST_CASE("a runner counts from when it is ordered until it leaves") {
  Pool pool(4);
  pool.add("ordered", Stage::ordered);
  pool.add("leaving").is_leaving = true;
  pool.add("stopped").has_stopped = true;
  pool.add("idle");
  CHECK(pool.created() == 2);
  CHECK(pool.dismissed().empty());
}

TEST_CASE("a job that has had its runner gets no second, but the minimum is met") {
  Pool pool(1);
  pool.demand.floor = 0;
  pool.demand.running.emplace("gone");
  CHECK(pool.created() == 0);
  pool.demand.floor = 1;
  CHECK(pool.created() == 1);
}

TEST_CASE("a scale-down takes the unstarted, then the idle, then the busy") {
  const std::vector<std::string> order{"pending", "idle", "flagged", "held"};
  for (std::ptrdiff_t going = 0; going <= 4; ++going) {
    Pool pool(static_cast<int>(4 - going));
    pool.demand.running.emplace(pool.add("held").runner_name);
    pool.add("flagged").looks_busy = true;
    pool.add("idle");
    pool.add("pending", Stage::pending);
    CHECK(pool.dismissed() == Names(order.begin(), order.begin() + going));
  }
}

TEST_CASE("an old runner stays until a new one has registered") {
  Pool pool(1);
  pool.add("old").is_current = false;
  CHECK(pool.created() == 1);
  pool.add("new", Stage::started);
  CHECK(pool.dismissed().empty());
  pool.members.back().stage = Stage::registered;
  CHECK(pool.dismissed() == Names{"old"});
}

TEST_CASE("one step brings a pool to its size, whatever the order of its members") {
  check_property([] {
    Pool pool(pick(0, 6));
    for (int left = pick(0, 10); left > 0; --left) {
      Member& member = pool.add(std::to_string(left), static_cast<Stage>(pick(0, 3)));
      member.is_current = pick(0, 2) > 0;
      member.is_leaving = pick(0, 4) == 0;
      if (member.stage == Stage::registered && pick(0, 1) == 1) {
        pool.demand.running.insert(member.runner_name);
      }
    }
    const Names dismissed = pool.dismissed();
    const auto staying = std::ranges::count_if(pool.members, [&](const Member& each) {
      return each.is_current && !each.is_leaving && !dismissed.contains(each.key.name.str());
    });
    RC_ASSERT(staying + pool.created() == pool.workload->replicas);
    std::ranges::shuffle(pool.members, std::mt19937(static_cast<unsigned>(pick(0, 999))));
    RC_ASSERT(pool.dismissed() == dismissed);
  });
}

TEST_CASE("a deleted pool is let go when it is empty, or after five days") {
  Pool pool(1);
  pool.workload->deleting = true;
  pool.workload->deleted = t0;
  pool.workload->finalizers = {finalizer::pool};
  const auto released = [&](Timestamp now) {
    return plan_status(pool, now).at(0).type == PoolWrite::Type::release;
  };
  CHECK(released(t0));
  pool.add("busy");
  CHECK(pool.created() == 0);
  CHECK_FALSE(released(t0 + 119h));
  CHECK(released(t0 + 120h));
}

// A RunnerSet's pod that has registered.
struct OneRunner : RunnerSnapshot {
  OneRunner() {
    own->owner = {kinds::runner_set};
    own->finalizers = {finalizer::pod};
    own->registration.emplace();
    own->runner_name = github::RunnerName("r");
    own->started = own->created = t0;
    own->id = github::RunnerId(1);
    pod = own;
    source = std::make_shared<Template>();
  }

  Action at(Timestamp now) const { return plan_runner(*this, {}, now).action; }

  std::shared_ptr<Pod> own = std::make_shared<Pod>();
};

TEST_CASE_METHOD(OneRunner, "a runner is marked, then unregistered, and only then deleted") {
  CHECK(at(t0) == Action::wait);
  is_dismissed = true;
  CHECK(at(t0) == Action::retire);
  own->retired = t0;
  CHECK(at(t0) == Action::unregister);
  own->unregistered = true;
  CHECK(at(t0) == Action::delete_pod);
  own->deleted = t0 + 30s;
  CHECK(at(t0) == Action::release_pod);
  own->finalizers.clear();
  CHECK(at(t0 + 89s) == Action::wait);
  CHECK(at(t0 + 90s) == Action::force_pod);
}

TEST_CASE_METHOD(OneRunner, "a job is waited for until its pod stops, or for five days") {
  own->retired = t0;
  has_job = true;
  CHECK(at(t0 + 119h) == Action::wait);
  CHECK(plan_runner(*this, {}, t0).changes_at == t0 + 120h);
  CHECK(at(t0 + 120h) == Action::delete_pod);
  own->stopped = true;
  CHECK(at(t0) == Action::delete_pod);
}

TEST_CASE_METHOD(OneRunner,
                 "only a listing from after its time is up shows that a runner never registered") {
  own->id.reset();
  CHECK(at(t0 + 1h) == Action::look_for_it);
  sighting = {t0 + 9min};
  CHECK(at(t0 + 1h) == Action::look_for_it);
  sighting = {t0 + 10min};
  CHECK(at(t0 + 1h) == Action::give_up_on_registration);
  sighting->runner.emplace();
  CHECK(at(t0 + 1h) == Action::record_id);
}

TEST_CASE_METHOD(OneRunner, "a pod that only has a runner's label is left alone") {
  source.reset();
  own->finalizers.clear();
  own->stopped = true;
  CHECK(at(t0) == Action::wait);
}

TEST_CASE_METHOD(OneRunner, "GitHub is asked nothing for a pod whose owner does not exist") {
  source.reset();
  own->deleted = t0;
  CHECK(at(t0) == Action::wait);
  own->stopped = true;
  CHECK(at(t0) == Action::release_pod);
}

TEST_CASE("an exit with 0 is a success only for a runner that may have registered") {
  Pod pod{.ran_for = 15s};
  CHECK(ending_of(pod, false, true) == Ending::unseen);
  CHECK(ending_of(pod, false, false) == Ending::used);
  CHECK(ending_of(pod, true, true) == Ending::expected);
  pod.id = github::RunnerId(1);
  CHECK(ending_of(pod, false, true) == Ending::used);
}

TEST_CASE("the pause after failures doubles up to five minutes") {
  CHECK(pause_after(2) == 0s);
  CHECK(pause_after(3) == 1s);
  CHECK(pause_after(6) == 8s);
  CHECK(pause_after(1000) == 5min);
}

}  // namespace
}  // namespace autoscaler::test
