#include "scaling/hra/rules/pull_metrics.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace autoscaler::scaling::hra {
namespace {

constexpr std::string_view busy_type = "PercentageRunnersBusy";
constexpr std::string_view queue_type = "TotalNumberOfQueuedAndInProgressWorkflowRuns";

std::optional<double> parse_number(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() && std::isfinite(number)
             ? std::optional(number)
             : std::nullopt;
}

Result<BusyMetric> read_busy(const Metric& spec) {
  BusyMetric metric{.up_adjustment = spec.scale_up_adjustment,
                    .down_adjustment = spec.scale_down_adjustment};
  for (const auto& [name, text, number] :
       {std::tuple{"scaleUpThreshold", trim(spec.scale_up_threshold), &metric.up_threshold},
        {"scaleDownThreshold", trim(spec.scale_down_threshold), &metric.down_threshold},
        {"scaleUpFactor", trim(spec.scale_up_factor), &metric.up_factor},
        {"scaleDownFactor", trim(spec.scale_down_factor), &metric.down_factor}}) {
    const auto parsed = text.empty() ? *number : parse_number(text);
    if (!parsed) {
      return failure(R"({} is "{}", but must be a number such as "0.75")", name,
                     printable(text, 40));
    }
    *number = *parsed;
  }
  for (const auto& [way, adjustment, has_factor] :
       {std::tuple{"Up", spec.scale_up_adjustment, !spec.scale_up_factor.empty()},
        {"Down", spec.scale_down_adjustment, !spec.scale_down_factor.empty()}}) {
    if (adjustment < 0) {
      return failure("scale{}Adjustment must not be negative", way);
    }
    if (adjustment > 0 && has_factor) {
      return failure("it has both scale{0}Adjustment and scale{0}Factor; keep one", way);
    }
  }
  return metric;
}

Result<QueueMetric> read_queue(const Metric& spec, const Scope& scope) {
  if (const auto* repository = std::get_if<github::Repository>(&scope)) {
    return QueueMetric{{*repository}};
  }
  const auto* organization = std::get_if<github::Owner>(&scope);
  if (organization == nullptr) {
    return Error{"GitHub cannot list an enterprise's workflow runs"};
  }
  if (spec.repository_names.empty()) {
    return Error{"an organization's pool needs repositoryNames"};
  }
  std::set<github::Repository> repositories;
  for (const std::string& name : spec.repository_names) {
    if (!github::is_valid_name(trim(name))) {
      return failure("\"{}\" in repositoryNames must be a repository's name, without its owner",
                     printable(name, 100));
    }
    repositories.insert({*organization, github::RepositoryName(std::string(trim(name)))});
  }
  return QueueMetric{{repositories.begin(), repositories.end()}};
}

template <typename Metric>
Result<> keep(const Result<Metric>& read, std::optional<Metric>& into) {
  if (!read) {
    return read.error();
  }
  into = *read;
  return Ok{};
}

Result<> add_metric(PullMetrics& metrics, const Metric& spec, const Scope& scope) {
  if (spec.type == queue_type && !metrics.queue) {
    return keep(read_queue(spec, scope), metrics.queue);
  }
  if (spec.type == busy_type && !metrics.queue && !metrics.busy) {
    return keep(read_busy(spec), metrics.busy);
  }
  return failure("metrics may be {}, {}, or both in that order", busy_type, queue_type);
}

int to_count(double number) {
  return static_cast<int>(std::clamp<double>(number, 0, std::numeric_limits<int>::max()));
}

}  // namespace

Result<PullMetrics> read_metrics(std::span<const Metric> metrics, const Scope& scope) {
  PullMetrics read;
  for (std::size_t i = 0; i < metrics.size() && read.ignored.empty(); ++i) {
    const auto added = add_metric(read, metrics[i], scope);
    if (!added && i == 0) {
      return failure("metrics[0] cannot be used: {}", added.error().message);
    }
    if (!added) {
      read.ignored = fmt::format("metrics from [{}] on are ignored: {}", i, added.error().message);
    }
  }
  return read;
}

std::vector<std::string> PullMetrics::warnings() const {
  std::vector<std::string> all;
  if (busy && busy->up_factor < 1) {
    all.push_back(
        fmt::format("its scaleUpFactor is {}, so a busy pool never grows; it multiplies the "
                    "replicas, so make it above 1",
                    busy->up_factor));
  }
  if (busy && busy->down_factor > 1) {
    all.push_back(
        fmt::format("its scaleDownFactor is {}, so an idle pool never shrinks; it multiplies the "
                    "replicas, so make it below 1",
                    busy->down_factor));
  }
  if (!ignored.empty()) {
    all.push_back(ignored);
  }
  return all;
}

RunnerCensus count_runners(std::span<const RunnerState> ours,
                           std::span<const github::Runner> listed) {
  std::map<std::string_view, RunnerState> by_name;
  for (const RunnerState& runner : ours) {
    RunnerState& joined = by_name[runner.name.str()];
    joined.stopped = joined.stopped || runner.stopped;
    joined.refused_removal = joined.refused_removal || runner.refused_removal;
  }
  std::map<std::string_view, bool> busy;
  for (const github::Runner& runner : listed) {
    busy[runner.name.str()] |= runner.busy;
  }
  RunnerCensus census{.runners = static_cast<int>(by_name.size())};
  for (const auto& [name, runner] : by_name) {
    const auto found = busy.find(name);
    census.registered += found != busy.end() ? 1 : 0;
    if (runner.stopped) {
      continue;  // GitHub goes on calling a runner busy for a while after it has died.
    }
    if (found != busy.end() && found->second) {
      ++census.busy;
    } else if (runner.refused_removal) {
      ++census.terminating_busy;
    }
  }
  return census;
}

int count_busy(std::span<const RunnerState> ours, std::span<const github::Runner> listed) {
  const RunnerCensus census = count_runners(ours, listed);
  return census.busy + census.terminating_busy;
}

PullDemand demand_of(const BusyMetric& metric, int replicas, int busy) {
  std::string reason = fmt::format("{} of {} runners are busy", busy, replicas);
  if (replicas <= 0) {
    return {busy > 0 ? metric.up_adjustment : 0, std::move(reason)};
  }
  // In floating point, so that a count on the edge of a threshold falls as it does under ARC.
  const double before = replicas;
  double after = before;
  if (busy / before >= metric.up_threshold) {
    after = metric.up_adjustment > 0 ? before + metric.up_adjustment
                                     : std::ceil(before * std::max(metric.up_factor, 1.0));
  } else if (busy / before < metric.down_threshold) {
    after = metric.down_adjustment > 0 ? before - metric.down_adjustment
                                       : std::floor(before * std::min(metric.down_factor, 1.0));
  }
  return {to_count(after), std::move(reason)};
}

int count_jobs_for(const Pool& pool, std::span<const github::ActiveJob> jobs,
                   std::optional<github::ActiveJob::Status> status) {
  return static_cast<int>(std::ranges::count_if(jobs, [&](const github::ActiveJob& job) {
    return (status ? job.status == status
                   : job.status != github::ActiveJob::Status::not_yet_queued) &&
           (job.labels.empty() ? pool.accepts_unlabelled : pool.has_all(job.labels));
  }));
}

}  // namespace autoscaler::scaling::hra
