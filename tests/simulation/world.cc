#include "tests/simulation/world.h"

#include <algorithm>
#include <array>

#include "tests/support/builders.h"

namespace autoscaler::test {
namespace {

struct PoolSetup {
  std::string_view name;
  std::string_view labels;
  std::string_view group;
  int min;
  int max;
  int priority;
};

// "select" outranks the others but is visible only to acme/x, so a guess about acme/app is wrong.
constexpr std::array pool_setups{PoolSetup{"small", R"("ci")", "", 0, 3, 0},
                                 PoolSetup{"large", R"("ci","big")", "", 1, 2, 0},
                                 PoolSetup{"select", R"("ci")", "g", 0, 2, 1}};

scaling::Settings settings_for(const Setup& setup) {
  return {.controllers = {scaling::webhook_controller, scaling::arc::autoscaler_controller},
          .recovery_interval = setup.recovery ? 1min : 0min,
          .hooks = {*github::Hook::parse("orgs/acme/hooks/7")},
          .leader_lease = setup.elects
                              ? std::optional(k8s::ObjectKey{.name = k8s::ObjectName("leader")})
                              : std::nullopt};
}

}  // namespace

World::World(const Setup& setup) : setup_(setup), random_(setup.seed), clock_(t0) {
  github_.organizations["acme"].groups = {{.name = "Default", .is_default = true}, {"g", {{"x"}}}};
  github_.accepted_authorizations = {"Bearer t"};
  store_.on_change = [this](const SimulatedStore::Change& change) {
    on_change(change);
    for (const auto& replica : replicas_) {
      if (replica) {
        replica->store.wake_watches();
      }
    }
  };
  for (const PoolSetup& pool : pool_setups) {
    const std::string name(pool.name);
    store_.create(
        summerwind::deployment_resource, name,
        fmt::format(
            R"({{"spec":{{"template":{{"spec":{{"organization":"acme","group":"{}","labels":[{}]}}}}}}}})",
            pool.group, pool.labels));
    store_.create(
        hra::hra_resource, name,
        fmt::format(
            R"({{"metadata":{{"labels":{{"pool":"{}"}},"annotations":{{"runner-autoscaler.dev/priority":"{}",
                      "runner-autoscaler.dev/accept-overflow":"{}"}}}},
                      "spec":{{"scaleTargetRef":{{"name":"{}"}},"minReplicas":{},"maxReplicas":{},"scaleDownDelaySecondsAfterScaleOut":0,
                      "scaleUpTriggers":[{{"githubEvent":{{"workflowJob":{{}}}},"duration":"{}"}}]}}}})",
            name, pool.priority, setup.overflow && name == "large", name, pool.min, pool.max,
            setup.recovery ? "10m" : "3h"));
  }
  if (setup.cap) {
    store_.create(scaling::budget_resource, "all",
                  fmt::format(R"({{"spec":{{"concurrent":{}}}}})", *setup.cap));
  }
  if (setup.team_cap) {
    store_.create(
        scaling::budget_resource, "team",
        fmt::format(
            R"({{"spec":{{"concurrent":{},"selector":{{"matchExpressions":[{{"key":"pool","operator":"NotIn","values":["small"]}}]}}}}}})",
            *setup.team_cap));
  }
  replicas_.resize(static_cast<std::size_t>(setup.replicas));
  for (std::size_t slot = 0; slot < replicas_.size(); ++slot) {
    restart(slot);
  }
  run_for(1s);
}

World::~World() = default;

void World::take(const Step& step) {
  const std::size_t slot = step.subject % replicas_.size();
  switch (step.kind % 13) {
    case 0:
    case 1:
    case 2:
      queue_job(step);
      break;
    case 3:
    case 4:
      start_job(step);
      break;
    case 5:
    case 6:
      finish_job(step);
      break;
    case 7:
      if (!delayed_.empty()) {
        const auto chosen = delayed_.begin() + (step.subject % std::ssize(delayed_));
        const JobPayload event = std::move(*chosen);
        delayed_.erase(chosen);
        deliver(event);
      }
      break;
    case 8:
      step.variant % 4 == 3 ? kill(slot) : restart(slot);
      break;
    case 9:
    case 10:
      change_faults(step);
      break;
    case 12:
      change_cap(step);
      break;
    default:
      run_for(std::array<Duration, 4>{200ms, 2s, 15s, 2min}.at(step.variant % 4U));
  }
  const MonoTime limit = clock_.now() + 200ms;
  for (int handlers = 0; std::cmp_less(handlers, step.pause) && run_one(limit); ++handlers) {
  }
}

void World::queue_job(const Step& step) {
  const std::int64_t id = std::ssize(jobs_) + 1;
  jobs_[id] = {.queued = clock_.wall_now()};
  const JobPayload& job = github_.jobs[id] = {
      .id = id,
      .labels = {std::array{"ci", "ci", "big", "ubuntu-latest"}.at(step.subject % 4U)},
      .repository = step.subject / 4 % 2 == 0 ? "acme/app" : "acme/x",
      .padding = 0};
  note(fmt::format("job {} of {} queues for [{}]", id, job.repository, job.labels[0]));
  emit(job, step.variant % 4U);  // GitHub always logs this one, or nothing could find the job.
}

void World::start_job(const Step& step) {
  JobPayload* job = pick_job(step.subject, true);
  if (job == nullptr) {
    return;
  }
  // Any runner that can take the job may, whichever pool was scaled for it.
  const unsigned choice = step.variant / 5U;
  const std::size_t able = job->repository == "acme/x" ? 3 : 2;
  const std::string pool(job->labels[0] == "big" ? "large" : pool_setups.at(choice % able).name);
  job->action = "in_progress";
  job->runner = fmt::format("{}-x7k2p-{:05}", pool, job->id);
  const bool here = job->labels[0] != "ubuntu-latest" && choice % 7 != 6;
  note(fmt::format("job {} starts on {}{}", job->id, job->runner, here ? "" : ", elsewhere"));
  if (here) {
    jobs_[job->id].pool = pool;
    store_.create(
        k8s::pod_resource, job->runner,
        fmt::format(R"({{"metadata":{{"labels":{{"runner-deployment-name":"{}"}}}}}})", pool));
  }
  emit(*job, step.variant % 5U);
}

void World::finish_job(const Step& step) {
  JobPayload* job = pick_job(step.subject, false);
  if (job == nullptr) {
    return;
  }
  job->action = "completed";
  note(fmt::format("job {} finishes", job->id));
  // A runner that is not ephemeral stays.
  if (step.variant / 5 % 2 == 1) {
    store_.remove(k8s::pod_resource, job->runner);
  }
  emit(*job, step.variant % 5U);
}

// Counted from the newest, so that a job's events tend to come close together.
JobPayload* World::pick_job(std::uint8_t subject, bool queued_only) {
  std::vector<JobPayload*> eligible;
  for (auto& [id, job] : github_.jobs) {
    if (queued_only ? job.action == "queued" : job.action != "completed") {
      eligible.insert(eligible.begin(), &job);
    }
  }
  return eligible.empty() ? nullptr
                          : eligible[subject % 2 == 0 ? 0 : subject / 2U % eligible.size()];
}

void World::change_faults(const Step& step) {
  const std::size_t slot = step.subject % replicas_.size();
  const unsigned level = step.variant / 4U % 3U;
  if (step.variant % 4 == 3) {
    const int status = std::array{0, 500, 429}.at(level);
    note(fmt::format("GitHub answers {}", status == 0 ? "again" : std::to_string(status)));
    github_.fault = [status](const http::Request&) {
      return status != 0 ? std::optional(FakeGitHub::error(status, "no", {{"Retry-After", "20"}}))
                         : std::nullopt;
    };
  } else if (Replica* replica = replicas_[slot].get()) {
    StoreLink::Faults& faults = replica->store.faults;
    if (step.variant % 4 == 0) {
      faults.percent_failing = std::array{0, 30, 100}.at(level);
      store_has_failed_ = true;
    } else if (step.variant % 4 == 1) {
      faults.watch_lag = std::array<Duration, 3>{0s, 1s, 20s}.at(level);
    } else {
      replica->github.latency = std::array<Duration, 3>{50ms, 1s, 5s}.at(level);
    }
    note(fmt::format(
        "replica {}: {}% of store calls fail, watches lag up to {} ms, GitHub up to {} ms", slot,
        faults.percent_failing, faults.watch_lag.count(), replica->github.latency.count()));
  }
}

// Seldom upwards, since a replica's stale view of a higher cap excuses any raise below it.
void World::change_cap(const Step& step) {
  if (!setup_.cap) {
    return;
  }
  const int cap = step.variant % (step.subject % 8 == 0 ? 8 : *setup_.cap + 1);
  note(fmt::format("the cap becomes {}", cap));
  store_.handle({.method = "PATCH",
                 .url = "https://store.invalid" + scaling::budget_resource.object_path(budget_.key),
                 .body = fmt::format(R"({{"spec":{{"concurrent":{}}}}})", cap)},
                0);
}

void World::emit(const JobPayload& event, unsigned fate) {
  enum Fate : std::uint8_t { prompt, late, repeated, dropped, never_sent };
  if (fate == prompt || fate == repeated) {
    deliver(event);
  }
  if (fate == late || fate == repeated || (fate != prompt && !setup_.recovery)) {
    delayed_.push_back(event);
  } else if (fate == dropped) {
    on_reply(event, false);
  }
}

void World::deliver(const JobPayload& event) {
  const std::size_t slot = random_() % replicas_.size();
  note(fmt::format("  {} of job {} goes to replica {}", event.action, event.id, slot));
  if (Replica* replica = replicas_[slot].get()) {
    replica->unanswered.push_back(event);
    replica->loop.spawn(await_reply(replica, std::prev(replica->unanswered.end())));
  } else {
    on_reply(event, false);
  }
}

Task<> World::await_reply(Replica* replica, std::list<JobPayload>::iterator event) {
  const auto decision = co_await replica->take(*event);
  note(fmt::format("  {} of job {}: {} {}", event->action, event->id, name_of(decision.outcome),
                   decision.pool ? decision.pool->name.str() : ""));
  on_reply(*event, decision.outcome != scaling::Outcome::unavailable);
  replica->unanswered.erase(event);
}

void World::on_reply(const JobPayload& event, bool acknowledged) {
  github_.log_attempt(event, acknowledged ? 200 : 502);
  if (!acknowledged && !setup_.recovery) {
    delayed_.push_back(event);
  }
}

void World::kill(std::size_t slot) {
  if (const auto replica = std::move(replicas_[slot])) {
    note(fmt::format("replica {} is killed", slot));
    for (const JobPayload& event : replica->unanswered) {
      on_reply(event, false);
    }
  }
}

void World::restart(std::size_t slot) {
  kill(slot);
  ++writers_;
  for (const auto& [pool, hra] : hras_) {
    least_demand_[pool][writers_] = demand(pool);
  }
  replicas_[slot] = std::make_unique<Replica>(Replica::Surroundings{clock_, store_, github_},
                                              static_cast<std::uint32_t>(random_()), writers_,
                                              settings_for(setup_));
  replicas_[slot]->store.faults.pods_forbidden = setup_.pods_forbidden;
}

// Runs one handler of a random replica, or else the next timer up to `limit`.
bool World::run_one(MonoTime limit) {
  return run_a_handler(replicas_, random_()) || clock_.step_towards(limit);
}

void World::run_for(Duration duration) {
  const MonoTime end = clock_.now() + duration;
  constexpr int max_handlers = 2'000'000;
  for (int handlers = 0; run_one(end); ++handlers) {
    if (handlers == max_handlers) {
      violation("the replicas never come to rest");
      return;
    }
  }
}

void World::settle() {
  note("every fault ends");
  healed_ = clock_.wall_now();
  github_.fault = nullptr;
  for (std::size_t slot = 0; slot < replicas_.size(); ++slot) {
    if (Replica* replica = replicas_[slot].get()) {
      replica->store.faults = {.pods_forbidden = setup_.pods_forbidden};
      replica->github.latency = 50ms;
    } else {
      restart(slot);
    }
  }
  constexpr int max_rounds = 10;
  for (int round = 0; round < max_rounds && (round < 2 || !delayed_.empty()); ++round) {
    std::ranges::shuffle(delayed_, random_);
    for (const JobPayload& event : std::exchange(delayed_, {})) {
      deliver(event);
    }
    run_for(30s);
  }
  // Recovery asks about a silent job after ten minutes, and may then have to follow it.
  run_for(setup_.recovery ? 14min : 1min);
  check_promise();
}

void World::note(const std::string& text) {
  trace_.push_back(fmt::format("{:9.3f}s {}",
                               static_cast<double>((clock_.wall_now() - t0).count()) / 1000, text));
}

}  // namespace autoscaler::test
