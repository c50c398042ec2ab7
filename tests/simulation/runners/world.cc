#include "tests/simulation/runners/world.h"

#include <boost/asio/io_context.hpp>

#include "tests/support/builders.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

template <typename Items>
auto one_of(const Items& items, std::size_t choice) {
  return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(choice % std::size(items)));
}

std::string url_of(const k8s::Resource& resource, const std::string& name) {
  return "https://store.invalid" +
         resource.object_path({k8s::Namespace("sim"), k8s::ObjectName(name)});
}

}  // namespace

// Only the first has an HRA, and so hears of its jobs by webhook.
const std::vector<RunnerWorld::Pool>& RunnerWorld::pools() {
  static const std::vector<Pool> all{{summerwind::deployment_resource, "hooked"},
                                     {summerwind::deployment_resource, "fixed"},
                                     {summerwind::runner_set_resource, "persistent"},
                                     {summerwind::runner_resource, "lone"}};
  return all;
}

RunnerWorld::RunnerWorld(const Setup& setup)
    : clock(t0), setup_(setup), random_(setup.seed), replicas_(setup.replicas) {
  github.organizations["acme"].groups = {{.name = "Default", .is_default = true}};
  github.accepted_authorizations = {"Bearer t"};
  github.fault = std::bind_front(&RunnerWorld::on_github_call, this);
  actions.on_event = [this](const JobPayload& event) {
    note(fmt::format("  job {} is {} {}", event.id, event.action, event.runner));
    loop.spawn(deliver(event));
  };
  actions.on_enrolled = [this](const std::string& name) { enrolled_[name] = clock.now(); };
  store.on_change = [this](const SimulatedStore::Change& change) {
    on_change(change);
    link_.wake_watches();
    for (const auto& replica : replicas_) {
      if (replica) {
        replica->store.wake_watches();
      }
    }
  };
  add_pools();
  for (std::size_t slot = 0; slot < replicas_.size(); ++slot) {
    restart(slot);
  }
  run_for(10s);
}

RunnerWorld::~RunnerWorld() {
  replicas_.clear();
  loop.shutdown();
}

void RunnerWorld::add_pools() {
  for (const auto& [resource, name] : pools()) {
    if (store.all(resource).contains(name)) {
      continue;
    }
    std::string spec = fmt::format(R"("organization":"acme","labels":["{}"],"ephemeral":{})", name,
                                   name != "persistent");
    if (resource.kind == kinds::deployment) {
      spec = fmt::format(R"("template":{{"spec":{{{}}}}})", spec);
    }
    store.create(resource, name, R"({"spec":{)" + spec + "}}");
  }
  if (store.all(hra::hra_resource).empty()) {
    store.create(hra::hra_resource, "hooked",
                 fmt::format(R"({{"spec":{{"scaleTargetRef":{{"name":"hooked"}},
        "minReplicas":{},"maxReplicas":3,"scaleDownDelaySecondsAfterScaleOut":0,
        "scaleUpTriggers":[{{"githubEvent":{{"workflowJob":{{}}}},"duration":"3h"}}]}}}})",
                             setup_.seed % 2));
  }
}

void RunnerWorld::take(const Step& step) {
  switch (step.kind % kinds_of_step) {
    case 0:
    case 1:
    case 2:
      queue_job(one_of(pools(), step.subject).name);
      break;
    case 3:
      finish_job(step);
      break;
    case 4:
    case 5:
    case 6:
      edit_pool(step);
      break;
    case 7: {
      const Fate fate =
          one_of(std::array{Fate::runs, Fate::looks_unstarted, Fate::stays_pending, Fate::runs,
                            Fate::looks_unstarted, Fate::stuck, Fate::outdated},
                 step.variant);
      note(fmt::format("new pods get the fate {}, and {}", static_cast<int>(fate),
                       step.subject % 4 == 3 ? "register late" : "register"));
      kubelet_.set_fate(fate);
      kubelet_.set_offline(step.subject % 4 == 3);
      break;
    }
    case 8:
    case 9:
      mislead(step);
      break;
    case 10:
      step.variant % 4 == 3 ? drain_node() : break_runner(step);
      break;
    case 11:
      step.variant % 4 == 3 ? kill(step.subject % replicas_.size())
                            : restart(step.subject % replicas_.size());
      break;
    case 12:
      change_faults(step);
      break;
    default:
      run_for(one_of(std::array<Duration, 4>{1s, 10s, 70s, 3min}, step.variant));
  }
  const MonoTime limit = clock.now() + 200ms;
  for (int handlers = 0; std::cmp_less(handlers, step.pause) && run_one(limit); ++handlers) {
  }
}

void RunnerWorld::queue_job(const std::string& pool) {
  note("a job is queued for " + pool);
  actions.queue({.id = std::ssize(github.jobs) + 1, .labels = {pool}, .padding = 0});
}

void RunnerWorld::finish_job(const Step& step) {
  if (const auto jobs = running_jobs(); !jobs.empty()) {
    const std::int64_t job = one_of(jobs, step.subject);
    if (step.variant % 4 == 3) {
      note(actions.runner_of(job) + " hangs");
      kubelet_.hang(actions.runner_of(job));
    }
    actions.finish(job);
  }
}

// For the pool that has an HRA, a write to its replicas is a GitOps sync.
void RunnerWorld::edit_pool(const Step& step) {
  const auto [resource, name] = one_of(pools(), step.subject);
  const unsigned edit = step.variant % 8U;
  if (name != "hooked" && (edit == 7 || name == "lone")) {
    note(name + " is deleted, or made again");
    store.all(resource).contains(name) ? remove(resource, name) : add_pools();
  } else if (edit < 4) {
    note(fmt::format("{} is set to {}", name, edit % 3));
    patch(resource, name, fmt::format(R"({{"spec":{{"replicas":{}}}}})", edit % 3));
  } else {
    note(name + " gets a new template");
    const std::string image = fmt::format(R"({{"spec":{{"image":"runner:{}"}}}})", ++edits_);
    patch(resource, name,
          resource.kind == kinds::deployment ? R"({"spec":{"template":)" + image + "}}" : image);
  }
}

void RunnerWorld::mislead(const Step& step) {
  const auto jobs = running_jobs();
  if (step.variant % 2 == 0 || jobs.empty()) {
    note("a list of runners will be empty");
    next_list_lies_ = true;
    return;
  }
  // Nothing can save a job of which GitHub has never given a sign.
  const std::string runner = actions.runner_of(one_of(jobs, step.subject));
  if (auto* listing = actions.listing(runner);
      listing != nullptr && !runner.starts_with("persistent") && has(runner, "/busy-since")) {
    note(runner + " reads as idle for the rest of its job");
    listing->busy = false;
  }
}

void RunnerWorld::break_runner(const Step& step) {
  const auto& listed = github.runners["orgs/acme"];
  const std::string name = listed.empty() ? "" : one_of(listed, step.subject).name;
  if (!has(name, R"("running")")) {
    return;
  }
  if (step.variant % 4 == 0) {
    note(name + " exits");
    kubelet_.exit(name, step.subject % 2);
  } else if (step.variant % 4 == 1) {
    note(name + " loses its Docker");
    kubelet_.stop_docker(name);
  } else {
    note(name + " goes offline");
    actions.disconnect(name);
  }
}

// The node is cordoned, and each pod that the PodDisruptionBudget does not cover is evicted.
void RunnerWorld::drain_node() {
  const std::string node = std::exchange(kubelet_.node, fmt::format("node-{}", ++edits_));
  note("the node " + node + " is drained");
  store.create(k8s::node_resource, node, R"({"spec":{"unschedulable":true}})");
  for (const auto& [name, pod] : store.all(k8s::pod_resource)) {
    const bool is_covered = has(name, R"(/busy":"true")") && has(name, R"("phase":"Running")") &&
                            !store.all(k8s::disruption_budget_resource).empty();
    if (has(name, '"' + node + '"') && !is_covered && random_() % 2 == 0) {
      remove(k8s::pod_resource, name);
    }
  }
}

void RunnerWorld::change_faults(const Step& step) {
  const unsigned level = step.variant / 4U;
  if (step.variant % 4 == 3) {
    github_status_ = one_of(std::array{0, 500, 0, 429}, level);
    note(fmt::format("GitHub's fault is now {}", github_status_));
  } else if (Replica* replica = replicas_[step.subject % replicas_.size()].get()) {
    StoreLink::Faults& faults = replica->store.faults;
    if (step.variant % 4 == 0) {
      faults.percent_failing = one_of(std::array{0, 30, 0, 100}, level);
    } else if (step.variant % 4 == 1) {
      faults.watch_lag = one_of(std::array<Duration, 3>{0s, 1s, 10s}, level);
    } else {
      replica->github.latency = one_of(std::array<Duration, 3>{50ms, 1s, 3s}, level);
    }
    note(fmt::format("{}% of a replica's calls fail, watches lag up to {} ms, GitHub up to {} ms",
                     faults.percent_failing, faults.watch_lag.count(),
                     replica->github.latency.count()));
  }
}

std::optional<http::Response> RunnerWorld::on_github_call(const http::Request& request) {
  if (github_status_ != 0) {
    true_lists_ = 0;
    return FakeGitHub::error(github_status_, "no", {{"Retry-After", "20"}});
  }
  if (request.method == "DELETE") {
    check_removal(request.url);
  } else if (request.url.find("/runners?") != std::string::npos && ++true_lists_ > 2 &&
             std::exchange(next_list_lies_, false)) {
    note("  a list of runners is empty");
    true_lists_ = 0;
    return http::Response{.body = R"({"total_count":0,"runners":[]})"};
  }
  return std::nullopt;
}

// It comes late at times, and again until a replica takes it.
Task<> RunnerWorld::deliver(JobPayload event) {
  co_await loop.sleep(loop.jitter(random_() % 4 == 0 ? 20s : 1s));
  Replica* replica = nullptr;
  while ((replica = replicas_[random_() % replicas_.size()].get()) == nullptr) {
    co_await loop.sleep(5s);
  }
  replica->unanswered.push_back(std::move(event));
  replica->loop.spawn(await_reply(replica, std::prev(replica->unanswered.end())));
}

Task<> RunnerWorld::await_reply(Replica* replica, std::list<JobPayload>::iterator event) {
  if (const auto decision = co_await replica->take(*event);
      decision.outcome == scaling::Outcome::unavailable) {
    loop.spawn(deliver(*event));
  }
  replica->unanswered.erase(event);
}

void RunnerWorld::patch(const k8s::Resource& resource, const std::string& name,
                        const std::string& body) {
  store.handle({.method = "PATCH", .url = url_of(resource, name), .body = body}, 0);
}

void RunnerWorld::remove(const k8s::Resource& resource, const std::string& name) {
  store.handle({.method = "DELETE", .url = url_of(resource, name), .body = "{}"}, 0);
}

void RunnerWorld::kill(std::size_t slot) {
  if (const auto replica = std::move(replicas_[slot])) {
    note(fmt::format("replica {} is killed", slot));
    for (const JobPayload& event : replica->unanswered) {
      loop.spawn(deliver(event));
    }
  }
}

void RunnerWorld::restart(std::size_t slot) {
  namespace arc = scaling::arc;
  kill(slot);
  scaling::Settings settings{.controllers = {scaling::webhook_controller,
                                             arc::autoscaler_controller, arc::runners_controller},
                             .recovery_interval = setup_.recovery_interval};
  if (replicas_.size() > 1) {
    settings.leader_lease = {.name = k8s::ObjectName("leader")};
  }
  replicas_[slot] =
      std::make_unique<Replica>(Replica::Surroundings{clock, store, github},
                                static_cast<std::uint32_t>(random_()), ++writers_, settings);
}

bool RunnerWorld::run_one(MonoTime limit) {
  return loop.context().poll_one() > 0 || run_a_handler(replicas_, random_()) ||
         clock.step_towards(limit);
}

void RunnerWorld::run_for(Duration duration) {
  const MonoTime end = clock.now() + duration;
  constexpr int max_handlers = 2'000'000;
  for (int handlers = 0; !violated_ && run_one(end); ++handlers) {
    if (handlers == max_handlers) {
      violation("the replicas never come to rest");
    }
  }
}

void RunnerWorld::note(const std::string& text) {
  trace_.push_back(fmt::format("{:9.3f}s {}",
                               static_cast<double>((clock.wall_now() - t0).count()) / 1000, text));
}

}  // namespace autoscaler::test
