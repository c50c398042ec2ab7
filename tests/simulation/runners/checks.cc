// What must hold in the RunnerWorld.

#include "tests/simulation/runners/world.h"

namespace autoscaler::test {
namespace {

// A runner that registers between the last list and its pod's deletion cannot be known of. This is
// the lists' spacing, their latency, and the time for which the last one is believed.
constexpr Duration registration_race = 25s;

}  // namespace

void RunnerWorld::on_change(const SimulatedStore::Change& change) {
  if (change.type == "DELETED" &&
      change.object.find("leftover.runner-autoscaler.dev/") != std::string::npos) {
    notes_of_deleted_pools_ += change.object;
  }
  if (change.plural != "pods" || change.object.find("deletionTimestamp") == std::string::npos) {
    return;
  }
  const auto pod = json::Document::parse(change.object);
  if (!deleted_pods_.insert(pod->root()["metadata"]["uid"].text()).second) {
    return;
  }
  note(fmt::format("  {} is deleted by {}", change.name, change.writer == 0 ? "another" : "us"));
  if (const std::int64_t job = job_on(change.name);
      job != 0 && change.writer != 0 &&
      clock.now() > enrolled_.at(change.name) + registration_race) {
    violation(fmt::format("job {} is killed by us: its pod is deleted", job));
  }
}

void RunnerWorld::check_removal(const std::string& path) {
  for (const FakeGitHub::Runner& runner : github.runners["orgs/acme"]) {
    if (const std::int64_t job = job_on(runner.name);
        job != 0 && !runner.busy && path.ends_with(fmt::format("/{}", runner.id))) {
      violation(fmt::format("job {} is killed by us: its runner is unregistered", job));
    }
  }
}

void RunnerWorld::settle() {
  heal();
  run_for(4min);
  check_protection();
  check_jobs_ran();
  note("the pools are deleted");
  remove(hra::hra_resource, "hooked");
  for (const auto& [resource, name] : pools()) {
    remove(resource, name);
  }
  // The longest wait is for a runner that went offline in a job of which no webhook tells.
  run_for(8min);
  if (!store.all(k8s::pod_resource).empty()) {
    run_for(30min);
  }
  check_nothing_is_left();
}

void RunnerWorld::heal() {
  note("every fault ends");
  github_status_ = 0;
  next_list_lies_ = false;
  kubelet_.set_fate(FakeKubelet::Fate::runs);
  kubelet_.set_offline(false);
  for (std::size_t slot = 0; slot < replicas_.size(); ++slot) {
    if (Replica* replica = replicas_[slot].get()) {
      replica->store.faults = {};
      replica->github.latency = 50ms;
    } else {
      restart(slot);
    }
  }
}

void RunnerWorld::check_protection() {
  for (const std::int64_t job : running_jobs()) {
    const std::string runner = actions.runner_of(job);
    if (clock.now() > enrolled_.at(runner) + 3min && !has(runner, R"(/busy":"true")")) {
      violation(fmt::format("job {} is not protected from a drain", job));
    }
  }
}

void RunnerWorld::check_jobs_ran() {
  const auto unfinished = [this] {
    return std::ranges::count_if(
        github.jobs, [](const auto& each) { return each.second.action != "completed"; });
  };
  // A lone Runner that went offline in mid-job takes 30 minutes, and each that hangs a few.
  const MonoTime limit = clock.now() + 40min + 3min * unfinished();
  while (unfinished() > 0 && clock.now() < limit && !violated_) {
    add_pools();
    for (const auto& [resource, name] : std::span(pools()).subspan(1, 2)) {
      patch(resource, name, R"({"spec":{"replicas":2}})");
    }
    for (const std::int64_t job : running_jobs()) {
      actions.finish(job);
    }
    run_for(30s);
  }
  for (const auto& [id, job] : github.jobs) {
    if (job.action != "completed") {
      violation(fmt::format("job {} never gets a runner", id));
    }
  }
}

void RunnerWorld::check_nothing_is_left() {
  for (const k8s::Resource& resource :
       {k8s::pod_resource, summerwind::deployment_resource, summerwind::replica_set_resource,
        summerwind::runner_set_resource, summerwind::runner_resource, k8s::secret_resource,
        k8s::disruption_budget_resource}) {
    for (const auto& [name, object] : store.all(resource)) {
      violation(fmt::format("{} {} is left: {}", resource.kind.str(), name, object));
    }
  }
  for (const FakeGitHub::Runner& runner : github.runners["orgs/acme"]) {
    // Once its pool is gone, a dead runner is known only to a process, which may be killed.
    if (notes_of_deleted_pools_.find(runner.name + "\\\"") == std::string::npos) {
      violation(runner.name + " is left at GitHub");
    }
  }
}

std::vector<std::int64_t> RunnerWorld::running_jobs() const {
  std::vector<std::int64_t> running;
  for (const auto& [id, job] : github.jobs) {
    if (job.action == "in_progress") {
      running.push_back(id);
    }
  }
  return running;
}

std::int64_t RunnerWorld::job_on(const std::string& runner) const {
  const auto jobs = running_jobs();
  const auto found =
      std::ranges::find(jobs, runner, [this](std::int64_t job) { return actions.runner_of(job); });
  return found != jobs.end() ? *found : 0;
}

bool RunnerWorld::has(const std::string& pod, std::string_view text) const {
  return store.all(k8s::pod_resource)[pod].find(text) != std::string::npos;
}

// Only the first is told, since the run stops there.
void RunnerWorld::violation(const std::string& text) {
  if (!std::exchange(violated_, true)) {
    note("VIOLATION: " + text);
  }
}

}  // namespace autoscaler::test
