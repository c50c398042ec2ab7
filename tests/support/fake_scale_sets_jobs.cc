// How the stand-in offers jobs to its sets, and tells of them.

#include "tests/support/fake_scale_sets.h"

namespace autoscaler::test {
namespace {

using json::Object;

bool serves(const FakeScaleSets::Set& set, const JobPayload& job) {
  return std::ranges::all_of(
             job.labels,
             [&](const auto& label) { return std::ranges::count(set.labels, label) > 0; }) &&
         (set.scope == "repos/" + job.repository || set.scope == "enterprises/" + job.enterprise ||
          set.scope == "orgs/" + split(job.repository, '/').front());
}

}  // namespace

void FakeScaleSets::wake(Set& set) {
  if (const auto news = std::exchange(set.news, std::nullopt)) {
    news->set();
  }
}

void FakeScaleSets::on_job(const JobPayload& job) {
  if (job.action == "queued") {
    unoffered_.insert(job.id);
    offer_jobs();
    return;
  }
  unoffered_.erase(job.id);
  const auto offered = set_of_job_.find(job.id);
  if (offered == set_of_job_.end()) {
    return;
  }
  Set& set = sets.at(offered->second);
  if (job.action == "completed") {
    set.jobs.erase(job.id);
    set_of_job_.erase(offered);
  }
  tell(set, job.action == "completed" ? "JobCompleted" : "JobStarted", job.id);
}

// The capacity that a poll states is passed over, since GitHub is not known to keep to it.
void FakeScaleSets::offer_jobs() {
  for (const std::int64_t job : std::set(unoffered_)) {
    const auto taker = std::ranges::find_if(sets, [&](const auto& each) {
      return !each.second.session.empty() && serves(each.second, github_.jobs[job]);
    });
    if (taker == sets.end() || unoffered_.erase(job) == 0) {
      continue;
    }
    set_of_job_[job] = taker->first;
    needs_acquiring ? tell(taker->second, "JobAvailable", job) : assign(taker->second, job);
  }
}

void FakeScaleSets::assign(Set& set, std::int64_t job) {
  if (set.jobs.insert(job).second) {
    tell(set, "JobAssigned", job);
    actions_.dispatch();
  }
}

void FakeScaleSets::tell(Set& set, const char* type, std::int64_t job) {
  const JobPayload& payload = github_.jobs[job];
  const std::string now = format_timestamp(loop_.timestamp());
  const std::string unset = "0001-01-01T00:00:00Z";
  const bool has_ended = payload.action == "completed";
  const char* result = payload.conclusion == "cancelled" ? "canceled" : "succeeded";
  set.events.emplace_back(
      Object{{"messageType", type},
             {"jobId", fmt::format("10b00000-0000-4000-8000-{:012}", job)},
             {"runnerRequestId", needs_acquiring ? job : 0},
             {"ownerName", split(payload.repository, '/').front()},
             {"repositoryName", split(payload.repository, '/').back()},
             {"workflowRunId", 7000 + job},
             {"jobWorkflowRef", payload.repository + "/.github/workflows/ci.yml@refs/heads/main"},
             {"jobDisplayName", "build"},
             {"eventName", "push"},
             {"requestLabels", payload.labels},
             {"runnerName", payload.runner},
             {"result", has_ended ? result : ""},
             {"queueTime", payload.created ? format_timestamp(*payload.created) : unset},
             {"scaleSetAssignTime", now},
             {"runnerAssignTime", payload.runner.empty() ? unset : now},
             {"finishTime", has_ended ? now : unset}});
  wake(set);
}

Object FakeScaleSets::statistics_of(const Set& set) const {
  int registered = 0;
  int busy = 0;
  for (const FakeGitHub::Runner& runner : github_.runners[set.scope]) {
    const auto owner = set_of_runner_.find(runner.id);
    const bool is_its_own = owner != set_of_runner_.end() && owner->second == set.id;
    registered += is_its_own ? 1 : 0;
    busy += is_its_own && runner.busy ? 1 : 0;
  }
  const std::int64_t running = std::ranges::count_if(
      set.jobs, [this](std::int64_t job) { return github_.jobs[job].action == "in_progress"; });
  return {{"totalAssignedJobs", std::ssize(set.jobs)},
          {"totalRunningJobs", running},
          {"totalRegisteredRunners", registered},
          {"totalBusyRunners", busy},
          {"totalIdleRunners", registered - busy}};
}

}  // namespace autoscaler::test
