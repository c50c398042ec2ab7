#include "tests/simulation/scale_sets/world.h"

#include "runners/evryfs/names.h"
#include "runners/scale_set/names.h"
#include "tests/support/builders.h"

namespace autoscaler::test {
namespace {

using namespace runners::scale_set;
using Fate = FakeKubelet::Fate;

constexpr std::array set_names{"capped", "open"};
constexpr std::size_t cap = 4;

template <typename Items>
auto one_of(const Items& items, std::size_t choice) {
  return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(choice % std::size(items)));
}

}  // namespace

SetWorld::SetWorld(std::uint32_t seed, Budgets budgets) : clock(t0), random_(seed) {
  github.organizations["acme"].groups = {{.name = "Default", .is_default = true}};
  github.accepted_authorizations = {"Bearer t"};
  github.fault = [this](const http::Request&) {
    return github_status_ == 0
               ? std::nullopt
               : std::optional(FakeGitHub::error(github_status_, "no", {{"Retry-After", "20"}}));
  };
  sets.poll_length = 0s;
  sets.needs_acquiring = seed % 2 == 0;
  sets.repeats_messages = seed / 2 % 2 == 0;
  sets.loses_events = seed / 4 % 2 == 0;
  sets.absent_runners_give_404 = seed / 8 % 2 == 0;
  actions.on_event = [this](const JobPayload& event) {
    note(fmt::format("  job {} is {} {}", event.id, event.action, event.runner));
  };
  store.on_change = std::bind_front(&SetWorld::on_change, this);
  store.create(k8s::secret_resource, "github", R"({"stringData":{"github_token":"t"}})");
  if (budgets == Budgets::nested) {
    budgets_.emplace(loop, client_, store, actions);
  }
  add_sets();
  restart(0);
  restart(1);
  run_for(10s);
}

SetWorld::~SetWorld() {
  replicas_.clear();
  loop.shutdown();
}

void SetWorld::add_sets() {
  for (const std::string name : set_names) {
    if (!store.all(set_resource).contains(name)) {
      store.create(set_resource, name,
                   fmt::format(R"({{"metadata":{{"labels":{{"pool":"{}"}}}},
          "spec":{{"githubConfigUrl":"https://github.invalid/acme",
          "githubConfigSecret":"github","maxRunners":{},
          "template":{{"spec":{{"containers":[{{"name":"runner"}}]}}}}}}}})",
                               name, name == "capped" ? std::to_string(cap) : "null"));
    }
  }
}

void SetWorld::take(const Step& step) {
  const auto pods = kubelet_.pods();
  switch (step.kind % kinds_of_step) {
    case 0:
    case 1:
    case 2:
    case 3:
      queue_job(step.subject, one_of(std::array<Duration, 4>{0s, 2s, 40s, 5min}, step.variant));
      break;
    case 4:
      actions.cancel(std::ssize(github.jobs) - (step.subject % 3));
      break;
    case 5:
    case 6:
      edit_set(step);
      break;
    case 7: {
      const Fate fate = one_of(std::array{Fate::runs, Fate::looks_unstarted, Fate::runs,
                                          Fate::stays_pending, Fate::runs, Fate::outdated},
                               step.variant);
      note(fmt::format("new pods get the fate {}", static_cast<int>(fate)));
      kubelet_.set_fate(fate);
      break;
    }
    case 8:
      disturb_session(step);
      break;
    case 9:
      if (!pods.empty()) {
        note("someone deletes the EphemeralRunner " + one_of(pods, step.subject));
        write("DELETE", runner_resource, one_of(pods, step.subject));
      }
      break;
    case 10:
      restart(step.subject % replicas_.size());
      break;
    case 11:
      change_faults(step);
      break;
    default:
      run_for(one_of(std::array<Duration, 4>{1s, 3s, 20s, 70s}, step.variant));
  }
  const MonoTime limit = clock.now() + 500ms;
  for (int handlers = 0; std::cmp_less(handlers, step.pause) && run_one(limit); ++handlers) {
  }
}

void SetWorld::queue_job(std::size_t set, Duration length) {
  const char* label = one_of(budgets_ && set % 5 > 2 ? NestedBudgets::pool_names : set_names, set);
  actions.queue({.id = std::ssize(github.jobs) + 1, .labels = {label}, .padding = 0}, length);
}

void SetWorld::edit_set(const Step& step) {
  const std::string name = one_of(set_names, step.subject);
  const unsigned edit = step.variant % 8U;
  if (edit == 7) {
    note(name + " is deleted, or made again");
    store.all(set_resource).contains(name) ? write("DELETE", set_resource, name) : add_sets();
  } else if (edit < 4) {
    note(fmt::format("{} gets the minimum {}", name, edit % 3));
    write("PATCH", set_resource, name, fmt::format(R"({{"spec":{{"minRunners":{}}}}})", edit % 3));
  } else {
    note(name + " gets a new template");
    write("PATCH", set_resource, name,
          fmt::format(R"({{"spec":{{"template":{{"spec":{{"hostname":"v{}"}}}}}}}})", ++edits_));
  }
}

void SetWorld::disturb_session(const Step& step) {
  FakeScaleSets::Set* set = sets.find(one_of(set_names, step.subject));
  if (set == nullptr) {
    return;
  }
  if (step.variant % 8 == 7) {
    note("GitHub drops " + set->name);
    sets.drop(std::string(set->name));
  } else if (step.variant % 2 == 0) {
    note("GitHub forgets the session of " + set->name);
    sets.forget_session(*set);
  } else {
    note("the token of " + set->name + " runs out");
    sets.expire_token(*set);
  }
}

void SetWorld::change_faults(const Step& step) {
  const unsigned level = step.variant / 4U;
  Replica& replica = *replicas_[step.subject % replicas_.size()];
  StoreLink::Faults& faults = replica.store.faults;
  if (step.variant % 4 == 0) {
    faults.percent_failing = one_of(std::array{0, 30, 0, 100}, level);
  } else if (step.variant % 4 == 1) {
    faults.watch_lag = one_of(std::array<Duration, 3>{0s, 1s, 10s}, level);
  } else if (step.variant % 4 == 2) {
    replica.github.latency = one_of(std::array<Duration, 3>{50ms, 1s, 3s}, level);
  } else {
    github_status_ = one_of(std::array{0, 500, 0, 429}, level);
  }
  note(fmt::format("{}% of a replica's calls fail, watches lag {} ms, GitHub {} ms with fault {}",
                   faults.percent_failing, faults.watch_lag.count(), replica.github.latency.count(),
                   github_status_));
}

void SetWorld::restart(std::size_t slot) {
  note(fmt::format("replica {} is killed, and starts again", slot));
  replicas_[slot] = nullptr;
  scaling::Settings settings{.controllers = {controller_name},
                             .leader_lease = k8s::ObjectKey{.name = k8s::ObjectName("leader")}};
  if (budgets_) {
    settings.controllers = {controller_name, scaling::arc::autoscaler_controller,
                            scaling::arc::runners_controller, runners::evryfs::controller_name};
  }
  replicas_[slot] =
      std::make_unique<Replica>(Replica::Surroundings{clock, store, github},
                                static_cast<std::uint32_t>(random_()), ++writers_, settings);
}

void SetWorld::write(const char* method, const k8s::Resource& resource, const std::string& name,
                     const std::string& body) {
  const std::string path = resource.object_path({k8s::Namespace("sim"), k8s::ObjectName(name)});
  store.handle({.method = method, .url = "https://store.invalid" + path, .body = body}, 0);
}

void SetWorld::on_change(const SimulatedStore::Change& change) {
  link_.wake_watches();
  for (const auto& replica : replicas_) {
    if (replica) {
      replica->store.wake_watches();
    }
  }
  if (const std::string broken = budgets_ ? budgets_->check(change) : ""; !broken.empty()) {
    violation(broken);
  }
  if (change.plural != "pods" || !change.name.starts_with("capped")) {
    return;
  }
  if (change.type == "DELETED" || change.object.find("terminated") != std::string::npos) {
    live_capped_.erase(change.name);
  } else if (live_capped_.insert(change.name).second && live_capped_.size() > cap) {
    violation(change.name + " takes its set past maxRunners");
  }
}

void SetWorld::settle() {
  note("every fault ends");
  github_status_ = 0;
  kubelet_.set_fate(Fate::runs);
  for (const auto& replica : replicas_) {
    replica->store.faults = {};
    replica->github.latency = 50ms;
  }
  // A pool that kept failing pauses for 5 minutes, and each job may take as long.
  const MonoTime limit = clock.now() + 20min + 2min * open_jobs();
  while (open_jobs() > 0 && clock.now() < limit && !violated_) {
    add_sets();
    run_for(10s);
  }
  if (open_jobs() > 0) {
    violation(fmt::format("{} jobs never get a runner", open_jobs()));
  }
  if (budgets_) {
    run_for(15min);
    if (const std::string broken = budgets_->check_at_rest(); !broken.empty()) {
      violation(broken);
    }
  }
  note("the sets are deleted");
  for (const char* name : set_names) {
    write("DELETE", set_resource, name);
  }
  for (const auto& [resource, name] : NestedBudgets::pools()) {
    write("DELETE", resource, name);
  }
  for (int turn = 0; turn < 60 && !store.all(set_resource).empty(); ++turn) {
    run_for(10s);
  }
  run_for(1min);
  write("DELETE", k8s::secret_resource, "github");
  for (const k8s::Resource& resource :
       {k8s::pod_resource, runner_resource, revision_resource, set_resource, k8s::secret_resource,
        k8s::disruption_budget_resource}) {
    for (const auto& [name, object] : store.all(resource)) {
      violation(fmt::format("{} {} is left: {}", resource.kind.str(), name, object));
    }
  }
  for (const FakeGitHub::Runner& runner : github.runners["orgs/acme"]) {
    violation(runner.name + " is left at GitHub");
  }
}

std::int64_t SetWorld::open_jobs() const {
  return std::ranges::count_if(github.jobs,
                               [](const auto& each) { return each.second.action != "completed"; });
}

bool SetWorld::run_one(MonoTime limit) {
  if (!actions.killed.empty()) {
    violation(fmt::format("job {} is killed", *actions.killed.begin()));
  }
  return loop.context().poll_one() > 0 || run_a_handler(replicas_, random_()) ||
         clock.step_towards(limit);
}

void SetWorld::run_for(Duration duration) {
  const MonoTime end = clock.now() + duration;
  constexpr int max_handlers = 2'000'000;
  for (int handlers = 0; !violated_ && run_one(end); ++handlers) {
    if (handlers == max_handlers) {
      violation("the replicas never come to rest");
    }
  }
}

void SetWorld::note(const std::string& text) {
  trace_.push_back(fmt::format("{:9.3f}s {}",
                               static_cast<double>((clock.wall_now() - t0).count()) / 1000, text));
}

// Only the first is told, since the run stops there.
void SetWorld::violation(const std::string& text) {
  if (!std::exchange(violated_, true)) {
    note("VIOLATION: " + text);
  }
}

}  // namespace autoscaler::test
