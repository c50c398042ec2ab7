#include <random>

#include "runners/lifecycle/rules/quota.h"
#include "runners/summerwind/rules/runner_plan.h"
#include "runners/summerwind/rules/status_plan.h"
#include "tests/support/builders.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

using namespace runners;
using namespace summerwind;
using Stage = Member::Stage;
using Names = std::set<std::string>;

struct Pool : PoolSnapshot {
  explicit Pool(int replicas) {
    workload->kind = kinds::runner_set;
    workload->replicas = demand.signal.replicas = demand.needed = demand.floor = replicas;
    pool = workload;
  }

  Member& add(const std::string& name, Stage stage = Stage::registered) {
    return members.emplace_back(
        Member{.key = key_named(name), .stage = stage, .runner_name = github::RunnerName(name)});
  }
  int created() const { return plan_pool(*this).create; }
  Names dismissed() const {
    Names names;
    for (const Dismissal& each : plan_pool(*this).dismiss) {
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
  pool.demand.running.emplace("gone", 1);
  CHECK(pool.created() == 0);
  pool.demand.floor = 1;
  CHECK(pool.created() == 1);
}

TEST_CASE("a scale-down takes the offline, the unstarted, then the idle, then the busy") {
  const std::vector<std::string> order{"offline", "pending", "idle", "flagged", "held"};
  for (std::ptrdiff_t going = 0; going <= 5; ++going) {
    Pool pool(static_cast<int>(5 - going));
    pool.demand.running.emplace(pool.add("held").runner_name, 1);
    pool.add("flagged").standing.is_busy = true;
    pool.add("idle");
    pool.add("pending", Stage::pending);
    pool.add("offline").standing.looks_offline = true;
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
        pool.demand.running.emplace(member.runner_name, left);
      }
    }
    const Names dismissed = pool.dismissed();
    const auto staying = std::ranges::count_if(pool.members, [&](const Member& each) {
      return each.is_current && !each.is_leaving && !dismissed.contains(each.key.name.str());
    });
    RC_ASSERT(staying + pool.created() == pool.demand.replicas());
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
    own->marks.id = github::RunnerId(1);
    pod = own;
    source = std::make_shared<Template>();
  }

  Action at(Timestamp now) const { return plan_runner(*this, {}, now).action; }

  std::shared_ptr<Pod> own = std::make_shared<Pod>();
};

TEST_CASE_METHOD(OneRunner, "a runner gives up a used volume that keeps it from every node") {
  auto claim = std::make_shared<VolumeClaim>();
  claim->volume = k8s::ObjectName("local");
  claims = {claim};
  own->started.reset();
  own->trouble = "Unschedulable: 0/3 nodes are available: 3 Insufficient cpu.";
  CHECK(at(t0 + 1h) == Action::wait);
  own->trouble = "Unschedulable: 2 node(s) didn't match PersistentVolume's node affinity.";
  CHECK(at(t0 + 179s) == Action::wait);
  CHECK(at(t0 + 180s) == Action::give_up_volumes);
  claim->retained_for = k8s::ObjectName("ci");
  CHECK(at(t0 + 1h) == Action::wait);
}

TEST_CASE_METHOD(OneRunner, "a runner is marked, then unregistered, and only then deleted") {
  CHECK(at(t0) == Action::wait);
  is_dismissed = true;
  CHECK(at(t0) == Action::retire);
  own->retired = t0;
  CHECK(at(t0) == Action::wait);
  standing.may_delete = true;
  CHECK(at(t0) == Action::delete_pod);
  own->deleted = t0 + 30s;
  CHECK(at(t0) == Action::wait);
  standing.may_release = true;
  CHECK(at(t0) == Action::release_pod);
  own->finalizers.clear();
  CHECK(at(t0 + 89s) == Action::wait);
  CHECK(at(t0 + 90s) == Action::force_pod);
}

TEST_CASE_METHOD(OneRunner, "a pod that only has a runner's label is left alone") {
  source.reset();
  own->finalizers.clear();
  own->stopped = true;
  CHECK(at(t0) == Action::wait);
}

TEST_CASE("a rollout that has no room costs one idle runner until a new one registers") {
  Pool pool(2);
  pool.add("busy").standing.is_busy = true;
  pool.add("idle");
  for (Member& member : pool.members) {
    member.is_current = false;
  }
  pool.add("new", Stage::pending);
  CHECK(pool.dismissed().empty());
  pool.members.back().lacks_room = true;
  CHECK(pool.dismissed() == Names{"idle"});
  pool.has_made_room = true;
  CHECK(pool.dismissed().empty());
}

TEST_CASE("another's write to replicas stands only where no autoscaler undoes it") {
  const Workload pool{.replicas = 0, .replicas_set_by_another = t0};
  const auto count = [&](const std::optional<scaling::Load>& load, Timestamp now) {
    return demand_on(pool, load, now).replicas();
  };
  CHECK(count(std::nullopt, t0) == 0);
  CHECK(count(scaling::Load{.replicas = 4, .last_replicas = 6}, t0) == 4);
  CHECK(count(scaling::Load{.is_scaled_here = true, .last_replicas = 6}, t0 + 1h) == 6);
  CHECK(count(scaling::Load{.last_replicas = 6}, t0 + 9s) == 6);
  CHECK(count(scaling::Load{.last_replicas = 6}, t0 + 10s) == 0);
}

TEST_CASE("a quota has room to give only if the request is within its limit") {
  const auto fits = [](const char* cpu) {
    return would_fit_an_emptier_quota(fmt::format(
        "pods \"a\" is forbidden: exceeded quota: q, requested: cpu={},pods=1, used: cpu=1,pods=1, "
        "limited: cpu=1,pods=1",
        cpu));
  };
  CHECK(fits("1000m"));
  CHECK_FALSE(fits("1001m"));
  CHECK_FALSE(
      would_fit_an_emptier_quota("pods \"a\" is forbidden: failed quota: q: must specify cpu"));
}

}  // namespace
}  // namespace autoscaler::test
