
#include <prometheus/text_serializer.h>

#include "server/status/metric_family.h"
#include "server/status/metrics.h"

namespace autoscaler::server {
namespace {

// Gauges by their whole names. One appears with its first sample.
class Gauges {
 public:
  void set(const std::string& name, const char* help, MetricLabels labels,
           std::optional<int> value) {
    if (value) {
      const auto [found, added] = positions_.try_emplace(name, families_.size());
      if (added) {
        families_.emplace_back(name, help, prometheus::MetricType::Gauge);
      }
      add_sample(families_[found->second], std::move(labels), *value);
    }
  }

  std::string render() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string, std::size_t> positions_;
};

void add_ours(Gauges& gauges, const scaling::PoolReport& pool) {
  const MetricLabels labels = labels_of(pool.state->hra->key);
  for (const auto& [state, count] : {std::pair{scaling::JobState::running, pool.jobs.running},
                                     {scaling::JobState::placed, pool.jobs.waiting},
                                     {scaling::JobState::backlog, pool.jobs.backlog}}) {
    MetricLabels with_state = labels;
    with_state.push_back({"state", std::string(name_of(state))});
    gauges.set("runner_autoscaler_jobs", "Jobs that hold a reservation.", std::move(with_state),
               count);
  }
  gauges.set("runner_autoscaler_replicas", "The spec.replicas of the pool's target.", labels,
             pool.replicas);
  gauges.set("runner_autoscaler_faults", "What needs attention in the pool.", labels,
             static_cast<int>(pool.faults.size()));
  gauges.set("runner_autoscaler_longest_wait_seconds",
             "The age of the oldest job that has not started.", labels,
             static_cast<int>(pool.longest_wait.count()));
}

// The rest have ARC's names and labels, so that its dashboards go on working.
const std::string arc_prefix = "horizontalrunnerautoscaler_";

MetricLabels arc_labels(const k8s::Hra& hra) {
  return {{"horizontalrunnerautoscaler", hra.key.name.str()}, {"namespace", hra.key.ns.str()}};
}

void add_counts(Gauges& gauges, const k8s::Hra& hra) {
  gauges.set(arc_prefix + "spec_min_replicas", "The HRA's minReplicas.", arc_labels(hra),
             hra.min_replicas);
  gauges.set(arc_prefix + "spec_max_replicas", "The HRA's maxReplicas.", arc_labels(hra),
             hra.max_replicas);
  gauges.set(arc_prefix + "status_desired_replicas", "The HRA's status.desiredReplicas.",
             arc_labels(hra), hra.status.desired_replicas);
}

void add_poll(Gauges& gauges, const k8s::Hra& hra, const k8s::Target& target,
              const scaling::PullDemand& pull) {
  MetricLabels labels = arc_labels(hra);
  labels.insert(labels.end(), {{"enterprise", target.enterprise},
                               {"organization", target.organization},
                               {"repository", target.repository},
                               {"kind", to_lower(name_of(hra.target.kind))},
                               {"name", target.key.name.str()}});
  const auto set = [&](const char* name, const char* help, int value) {
    gauges.set(arc_prefix + name, help, labels, value);
  };
  if (const auto& runners = pull.runners) {
    set("replicas_desired", "What PercentageRunnersBusy asks for.", runners->desired);
    set("runners", "The pool's runners in this cluster.", runners->runners);
    set("runners_registered", "Those that GitHub lists.", runners->registered);
    set("runners_busy", "Those that GitHub lists as busy.", runners->busy);
    set("terminating_busy", "Others that GitHub refuses to remove.", runners->terminating_busy);
  }
  if (const auto& jobs = pull.jobs) {
    set("necessary_replicas", "What the queued and running jobs ask for.",
        jobs->queued + jobs->in_progress);
    set("workflow_runs_queued", "Queued jobs that the pool could take.", jobs->queued);
    set("workflow_runs_in_progress", "Running jobs that the pool could take.", jobs->in_progress);
    set("workflow_runs_unknown", "Such jobs that are not queued yet.", jobs->not_yet_queued);
    set("workflow_runs_completed", "0, as under ARC: finished runs are not listed.", 0);
  }
}

}  // namespace

std::string render_pool_metrics(const scaling::Engine& engine) {
  Gauges gauges;
  for (const scaling::PoolReport& pool : engine.report()) {
    const k8s::Hra& hra = *pool.state->hra;
    add_ours(gauges, pool);
    if (engine.settings().dry_run) {
      continue;  // Its counts must not reach the dashboards and alerts of a live ARC.
    }
    add_counts(gauges, hra);
    // Of two HRAs that name one target, only one may add its sample.
    if (const auto target = engine.cluster().target_of(hra);
        target && engine.pools().owner_of(hra.target) == pool.state) {
      const std::string kind = to_lower(name_of(hra.target.kind));
      gauges.set(kind + "_spec_replicas", "The target's spec.replicas.",
                 {{kind, target->key.name.str()}, {"namespace", target->key.ns.str()}},
                 target->replicas);
      add_poll(gauges, hra, *target, pool.pull);
    }
  }
  return gauges.render();
}

}  // namespace autoscaler::server
