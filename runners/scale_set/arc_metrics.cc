#include "runners/scale_set/arc_metrics.h"

#include <algorithm>

namespace autoscaler::runners::scale_set {
namespace {

using github::JobMessage;
using scaling::Metrics;
using Values = std::map<std::string, std::string, std::less<>>;

struct JobMetric {
  std::string_view name;
  std::string_view help;
  Metrics::Type type;
  bool has_result;
};

constexpr JobMetric started{"gha_started_jobs_total", "Jobs that have started.",
                            Metrics::Type::counter, false};
constexpr JobMetric completed{"gha_completed_jobs_total", "Jobs that have ended.",
                              Metrics::Type::counter, true};
constexpr JobMetric startup{"gha_job_startup_duration_seconds",
                            "Time from a job's assignment to its set until a runner took it.",
                            Metrics::Type::histogram, false};
constexpr JobMetric execution{"gha_job_execution_duration_seconds", "Time that a job ran for.",
                              Metrics::Type::histogram, true};
constexpr std::array job_metrics{started, completed, startup, execution};

// ARC's, so that its dashboards' quantiles do not move.
const std::vector<double> usual_buckets{
    0.01, 0.05, 0.1, 0.5, 1,   2,   3,   4,   5,   6,   7,    8,    9,    10,   12,
    15,   18,   20,  25,  30,  40,  50,  60,  70,  80,  90,   100,  110,  120,  150,
    180,  210,  240, 300, 360, 420, 480, 540, 600, 900, 1200, 1800, 2400, 3000, 3600};

Values values_of(const Set& set) {
  const github::Scope& scope = set.endpoint->address.scope;
  const bool is_enterprise = std::holds_alternative<github::EnterpriseSlug>(scope);
  const auto* repository = std::get_if<github::Repository>(&scope);
  const std::string owner = github::owner_of(scope).str();
  return {{"name", set.key.name.str()},
          {"namespace", set.key.ns.str()},
          {"enterprise", is_enterprise ? owner : ""},
          {"organization", is_enterprise ? "" : owner},
          {"repository", repository != nullptr ? repository->name.str() : ""}};
}

// A workflow's reference is like "acme/app/.github/workflows/ci.yml@refs/pull/7/merge".
Values values_of(const JobMessage& job) {
  const std::string& reference = job.workflow_ref;
  const std::size_t at = std::min(reference.find('@'), reference.size());
  std::string file = reference.substr(0, at);
  file.erase(0, file.rfind('/') + 1);
  std::string target = reference.substr(std::min(at + std::strlen("@refs/"), reference.size()));
  if (target.starts_with("pull/")) {
    target = target.substr(0, target.find('/', std::strlen("pull/")));
  }
  return {{"organization", job.owner},
          {"repository", job.repository},
          {"job_name", job.display_name},
          {"job_workflow_ref", reference},
          {"job_workflow_name", file.substr(0, file.rfind('.'))},
          {"job_workflow_target", target},
          {"event_name", job.event_name},
          {"job_result", job.result}};
}

// Null if the set has listenerMetrics, and they leave it out.
const MetricChoice* choice_of(const Set& set, std::string_view name, const MetricChoice& usual) {
  if (!set.metrics) {
    return &usual;
  }
  const auto choice = set.metrics->find(name);
  return choice != set.metrics->end() ? &choice->second : nullptr;
}

Metrics::Labels pick(const Values& values, const std::vector<std::string>& names) {
  Metrics::Labels labels;
  std::ranges::copy_if(values, std::back_inserter(labels),
                       [&](const auto& each) { return std::ranges::count(names, each.first) > 0; });
  return labels;
}

std::optional<double> seconds_between(std::optional<Timestamp> from, std::optional<Timestamp> to) {
  return from && to ? std::optional(static_cast<double>(std::max(*to - *from, 0s).count()))
                    : std::nullopt;
}

const MetricChoice usual_gauge{{"name", "namespace", "enterprise", "organization", "repository"}};

}  // namespace

void collect_gauges(Metrics& metrics, const Set& set, const Bounds& bounds,
                    const github::Statistics& statistics, int wanted) {
  const Values values = values_of(set);
  const auto add = [&](const std::string& name, std::string_view help, int value) {
    if (const MetricChoice* choice = choice_of(set, name, usual_gauge)) {
      // ARC tells sets apart by their pods, so here these two cannot be left out.
      std::vector<std::string> names = choice->labels;
      names.insert(names.end(), {"name", "namespace"});
      metrics.foreign_gauge(name, help).add(value, pick(values, names));
    }
  };
  add("gha_assigned_jobs", "Jobs that wait for the set, or run on it.", statistics.assigned_jobs);
  add("gha_running_jobs", "Jobs that run on the set.", statistics.running_jobs);
  add("gha_registered_runners", "Runners that GitHub lists.", statistics.registered_runners);
  add("gha_busy_runners", "Those that have a job.", statistics.busy_runners);
  add("gha_idle_runners", "Those that wait for one.", statistics.idle_runners);
  add("gha_min_runners", "The set's minRunners, with its schedules.", bounds.minimum);
  add("gha_max_runners", "The set's maxRunners.",
      set.max_runners.value_or(std::numeric_limits<int>::max()));
  add("gha_desired_runners", "The runners that the set wants.", wanted);
}

void collect_controller_gauges(Metrics& metrics, const Set& set, bool is_listening) {
  const Metrics::Labels labels = pick(values_of(set), usual_gauge.labels);
  const auto add = [&](const std::string& name, std::string_view help, int value) {
    metrics.foreign_gauge("gha_controller_" + name, help).add(value, labels);
  };
  const RunnerCounts& counts = set.status.counts;
  add("pending_ephemeral_runners", "Runners that have not started.", counts.pending);
  add("running_ephemeral_runners", "Runners that have.", counts.running);
  add("failed_ephemeral_runners", "Runners that have failed, and not yet gone.", counts.failed);
  add("running_listeners", "1 while the set is listened to.", is_listening ? 1 : 0);
}

void JobMetrics::observe(const Set& set, const JobMessage& job) {
  if (job.type == JobMessage::Type::started) {
    add(started.name, set, job, 1);
    if (const auto wait = seconds_between(job.assigned_to_set, job.assigned_to_runner)) {
      add(startup.name, set, job, *wait);
    }
  } else if (job.type == JobMessage::Type::completed) {
    add(completed.name, set, job, 1);
    if (const auto length = seconds_between(job.assigned_to_runner, job.finished)) {
      add(execution.name, set, job, *length);
    }
  }
}

void JobMetrics::add(std::string_view name, const Set& set, const JobMessage& job, double value) {
  const JobMetric& metric = *std::ranges::find(job_metrics, name, &JobMetric::name);
  MetricChoice usual{{"enterprise", "organization", "repository", "job_name", "event_name"}};
  if (metric.has_result) {
    usual.labels.emplace_back("job_result");
  }
  const MetricChoice* choice = choice_of(set, name, usual);
  if (choice == nullptr) {
    return;
  }
  Series& series = series_[metric.name];
  Values values = values_of(job);
  values.merge(values_of(set));
  Metrics::Labels labels = pick(values, choice->labels);
  std::size_t& made = series_made_[{metric.name, set.key}];
  if ((series.size() >= max_series || made >= max_series_of_a_set) && !series.contains(labels)) {
    for (const auto& [label, text] : values_of(job)) {
      values[label] = "other";
    }
    labels = pick(values, choice->labels);
  }
  const auto [entry, is_new] = series.try_emplace(std::move(labels));
  made += is_new ? 1 : 0;
  if (is_new && metric.type == Metrics::Type::histogram) {
    entry->second.bounds = choice->buckets.empty() ? usual_buckets : choice->buckets;
  }
  entry->second.observe(value);
}

void JobMetrics::collect(Metrics& metrics) const {
  for (const auto& [name, series] : series_) {
    const JobMetric& metric = *std::ranges::find(job_metrics, name, &JobMetric::name);
    Metrics::Family& family = metrics.family(std::string(name), metric.help, metric.type);
    for (const auto& [labels, histogram] : series) {
      if (metric.type == Metrics::Type::histogram) {
        family.add(histogram, labels);
      } else {
        family.add(histogram.sum, labels);
      }
    }
  }
}

}  // namespace autoscaler::runners::scale_set
