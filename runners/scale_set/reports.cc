#include "runners/scale_set/reports.h"

#include "runners/scale_set/arc_metrics.h"
#include "runners/scale_set/controllers/enrolment.h"
#include "runners/scale_set/rules/demand.h"

namespace autoscaler::runners::scale_set {
namespace {

Bounds bounds_now(const Readers& readers, const Set& set) {
  return bounds_of(set, readers.manager.settings().time_zone, readers.manager.loop().timestamp());
}

const SetNote& note_of(const Notes* notes, const Set& set) {
  static const SetNote none;
  return notes != nullptr && notes->sets.contains(set.key) ? notes->sets.at(set.key) : none;
}

void add_jobs(scaling::PoolReport& report, const JobBook& jobs, const Bounds& bounds,
              const std::optional<scaling::Ceiling>& ceiling, Timestamp now) {
  const github::Statistics statistics = jobs.statistics().value_or(github::Statistics());
  const auto rationed =
      scaling::budget_trouble(ceiling, std::min(statistics.assigned_jobs, bounds.maximum));
  const int places =
      std::max(0, (rationed ? ceiling->replicas : bounds.maximum) - statistics.running_jobs);
  const int placed = std::min(jobs.waiting(), places);
  report.jobs = {statistics.running_jobs, placed, jobs.waiting() - placed};
  report.longest_wait = jobs.longest_wait(now);
  report.waiting_jobs = jobs.waiting_jobs(now);
  keep_oldest(report.waiting_jobs);
  report.replicas = runners_for(statistics.assigned_jobs, bounds);
  report.reason = fmt::format("{} for its jobs and {} to wait idle, up to {}",
                              statistics.assigned_jobs, bounds.minimum, bounds.maximum);
  if (report.jobs.backlog > 0) {
    report.cap = rationed.value_or(scaling::Trouble{
        scaling::Cause::full, fmt::format("it is at its maxRunners of {}", bounds.maximum)});
    report.limits.push_back(report.cap->message);
  }
}

}  // namespace

scaling::Trouble trouble_with_github(const std::string& problem) {
  return {scaling::Cause::github, "it takes no jobs: " + problem,
          "check its githubConfigUrl, githubConfigSecret and runnerGroup, and that GitHub can be "
          "reached"};
}

scaling::PoolReport report_on(const Readers& readers, const Set& set, const Notes* notes) {
  const Loop& loop = readers.manager.loop();
  const Bounds bounds = bounds_now(readers, set);
  const SetNote& note = note_of(notes, set);
  const Hearing* hearing = readers.listeners.hearing(set.key);
  scaling::PoolReport report{
      .id = pool_id(set.key),
      .resource = set_resource,
      .uid = set.uid,
      .owner_of_pods = pool_id(set.key),
      .stored_verdict = set.verdict,
      .is_in_charge = notes != nullptr && readers.rivals.obstacle(set.key.ns).empty(),
      .target = "scale set " + printable(set.identity.name.str(), 100),
      .labels = set.identity.labels,
      .only_leader_hears_jobs = true,
      .replicas = set.status.counts.total(),
      .minimum = bounds.minimum,
      .maximum = set.max_runners,
      .last_hour = note.history.peaks(loop.now()),
      .faults = set.problems};
  if (hearing != nullptr && hearing->jobs.statistics()) {
    Bounds with_spares = bounds;
    with_spares.minimum = std::max(bounds.minimum, readers.manager.spares().count_for(report.id));
    add_jobs(report, hearing->jobs, with_spares, set.ceiling, loop.timestamp());
  }
  if (note.is_stalled) {
    report.limits.emplace_back(stalled_note);
  }
  report.replicas = note.wanted ? note.wanted : report.replicas;
  report.stored_replicas =
      readers.manager.settings().dry_run ? set.status.counts.total() : report.replicas;

  const std::string stop = refusal_of(set, readers.manager.settings().tenancy);
  if (stop.empty() && hearing != nullptr && !hearing->problem.empty()) {
    report.troubles.push_back(trouble_with_github(hearing->problem));
  }
  report.faults.insert(
      report.faults.end(),
      {stop, note.refusal, notes != nullptr ? readers.rivals.obstacle(set.key.ns) : ""});
  std::erase(report.faults, "");
  if (set.deleting) {
    report.limits.emplace_back("it is being deleted");
  }
  return report;
}

void collect_set(scaling::Metrics& metrics, const Readers& readers, const Set& set,
                 const Notes& notes) {
  const Hearing* hearing = readers.listeners.hearing(set.key);
  if (hearing == nullptr || set.deleting) {
    return;
  }
  collect_controller_gauges(metrics, set, hearing->is_listening());
  metrics.gauge("poll_age_seconds", "Time since GitHub last answered a scale set's poll.")
      .add((readers.manager.loop().now() - hearing->heard) / 1s,
           {{"namespace", set.key.ns.str()}, {"pool", set.key.name.str()}});
  if (const auto& statistics = hearing->jobs.statistics()) {
    collect_gauges(metrics, set, bounds_now(readers, set), *statistics,
                   note_of(&notes, set).wanted.value_or(0));
  }
}

}  // namespace autoscaler::runners::scale_set
