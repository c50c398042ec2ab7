// The metrics of HRAs, beside those that every pool has.

#include "scaling/hra/autoscaler/autoscaler.h"
#include "scaling/hra/event_recorder.h"
#include "scaling/hra/module.h"
#include "scaling/hra/webhook/webhook.h"

namespace autoscaler::scaling::hra {
namespace {

// They are all there, at zero, in a process that takes none.
void add_deliveries(Metrics& metrics, const Webhook* webhook, Timestamp now) {
  const bool runs = webhook != nullptr;
  const Stats stats = runs ? webhook->stats : Stats();
  metrics.counter("visibility_cache_total", "Look-ups of a repository's runner groups.")
      .add_each({{"hit", runs ? webhook->router.cache_hits() : 0},
                 {"miss", runs ? webhook->router.cache_misses() : 0}},
                "result");
  metrics
      .counter("visibility_guesses_total",
               "Jobs routed as if every group were visible, because GitHub gave no answer.")
      .add(stats.visibility_guesses);
  metrics.counter("overflows_total", "Jobs that went to another pool because their own was full.")
      .add(stats.overflows);
  metrics.gauge("unplaced_jobs", "Queued jobs that this replica keeps until a pool can take them.")
      .add(runs ? webhook->unplaced.size() : 0);
  metrics
      .gauge("unmatched_jobs",
             "Those of them for self-hosted runners that nobody has started after 10 minutes.")
      .add(runs ? webhook->unplaced.count_self_hosted(now - UnmatchedJob::patience) : 0);
  metrics.counter("recovered_deliveries_total", "Missed deliveries that were replayed.")
      .add(stats.recovered_deliveries);
  metrics.gauge("recovery_backlog", "Missed deliveries that await their replay.")
      .add(runs && webhook->recovery ? webhook->recovery->backlog() : 0);
}

void set(Metrics& metrics, std::string name, std::string_view help, const Metrics::Labels& labels,
         std::optional<int> value) {
  if (value) {
    metrics.foreign_gauge(std::move(name), help).add(*value, labels);
  }
}

// The rest have ARC's names and labels, so that its dashboards go on working.
const std::string arc_prefix = "horizontalrunnerautoscaler_";

Metrics::Labels arc_labels(const Hra& hra) {
  return {{"horizontalrunnerautoscaler", hra.key.name.str()}, {"namespace", hra.key.ns.str()}};
}

void add_counts(Metrics& metrics, const Hra& hra) {
  set(metrics, arc_prefix + "spec_min_replicas", "The HRA's minReplicas.", arc_labels(hra),
      hra.min_replicas);
  set(metrics, arc_prefix + "spec_max_replicas", "The HRA's maxReplicas.", arc_labels(hra),
      hra.max_replicas);
  set(metrics, arc_prefix + "status_desired_replicas", "The HRA's status.desiredReplicas.",
      arc_labels(hra), hra.status.desired_replicas);
}

void add_poll(Metrics& metrics, const Hra& hra, const Target& target, const PullDemand& pull) {
  Metrics::Labels labels = arc_labels(hra);
  labels.insert(labels.end(), {{"enterprise", target.enterprise},
                               {"organization", target.organization},
                               {"repository", target.repository},
                               {"kind", to_lower(hra.target.kind.str())},
                               {"name", target.key.name.str()}});
  const auto add = [&](const char* name, const char* help, int value) {
    set(metrics, arc_prefix + name, help, labels, value);
  };
  if (const auto& runners = pull.runners) {
    add("replicas_desired", "What PercentageRunnersBusy asks for.", runners->desired);
    add("runners", "The pool's runners in this cluster.", runners->runners);
    add("runners_registered", "Those that GitHub lists.", runners->registered);
    add("runners_busy", "Those that GitHub lists as busy.", runners->busy);
    add("terminating_busy", "Others that GitHub refuses to remove.", runners->terminating_busy);
  }
  if (const auto& jobs = pull.jobs) {
    add("necessary_replicas", "What the queued and running jobs ask for.",
        jobs->queued + jobs->in_progress);
    add("workflow_runs_queued", "Queued jobs that the pool could take.", jobs->queued);
    add("workflow_runs_in_progress", "Running jobs that the pool could take.", jobs->in_progress);
    add("workflow_runs_unknown", "Such jobs that are not queued yet.", jobs->not_yet_queued);
    add("workflow_runs_completed", "0, as under ARC: finished runs are not listed.", 0);
  }
}

}  // namespace

void HraModule::collect(Metrics& metrics) const {
  add_deliveries(metrics, webhook_.get(), manager_.loop().timestamp());
  metrics.counter("writes_total", "Successful writes to the API server.")
      .add_up(events_ ? events_->writes() : 0, {{"kind", "event"}});
  metrics.counter("reverts_total", "Writes of ours that something else undid.")
      .add(events_ ? events_->reverts() : 0);
  metrics.counter("failed_polls_total", "Polls of a pool's metrics that gave no demand.")
      .add(autoscaler_ ? autoscaler_->metrics.failed_polls() : 0);
  metrics
      .gauge("recovery_lag_seconds",
             "Time since every delivery log was last read and replayed in full.")
      .add(recovery_lag() / 1s);
  metrics
      .gauge("arc_lease_held", "1 while ARC's manager holds its Lease, so that nothing is scaled.")
      .add(manager_.rival_is_running(arc::name));

  // A dry run's counts must not reach the dashboards and alerts of a live ARC.
  if (settings_.dry_run || !pools_.ready().is_set()) {
    return;
  }
  for (const auto& [key, state] : pools_.all()) {
    const Hra& hra = *state.hra;
    add_counts(metrics, hra);
    // Of two HRAs that name one target, only one may add its sample.
    if (const auto target = cluster_.target_of(hra);
        target && pools_.owner_of(hra.target) == &state) {
      const std::string kind = to_lower(hra.target.kind.str());
      set(metrics, kind + "_spec_replicas", "The target's spec.replicas.",
          {{kind, target->key.name.str()}, {"namespace", target->key.ns.str()}}, target->replicas);
      if (autoscaler_) {
        add_poll(metrics, hra, *target, autoscaler_->metrics.demand(hra));
      }
    }
  }
}

}  // namespace autoscaler::scaling::hra
