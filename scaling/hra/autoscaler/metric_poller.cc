#include "scaling/hra/autoscaler/metric_poller.h"

#include <tuple>

#include "common/log.h"
#include "k8s/runner_states.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

// Each makes one call at a time, and GitHub allows a credential 100.
constexpr std::size_t max_concurrent_polls = 32;

Task<Result<PullDemand>> poll_jobs(AccountPtr account, PoolPtr pool, QueueMetric metric,
                                   MonoTime round) {
  using Status = github::ActiveJob::Status;
  JobCensus census;
  for (const github::Repository& repository : metric.repositories) {
    const auto jobs = co_await account->activity.jobs(repository, round);
    if (!jobs) {
      co_return Error{jobs.error().message};
    }
    census.queued += count_jobs_for(*pool, **jobs, Status::queued);
    census.in_progress += count_jobs_for(*pool, **jobs, Status::in_progress);
    census.not_yet_queued += count_jobs_for(*pool, **jobs, Status::not_yet_queued);
  }
  const int count = census.queued + census.in_progress;
  co_return PullDemand{.replicas = count,
                       .reason = fmt::format("{} jobs are queued or in progress", count),
                       .jobs = census};
}

std::string without_digits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

// What the pool's metrics are, if they can be polled.
Result<PullMetrics> metrics_of(const PoolState& state, const Result<AccountPtr>& account) {
  if (!state.pool) {
    return Error{"its target has no one scope"};
  }
  if (state.pool->scope_forbidden) {
    return Error{state.pool->closed_because};
  }
  if (!account) {
    return account.error();
  }
  if (*account == nullptr) {
    return Error{
        "there are no GitHub credentials; give the service some, or the HRA "
        "githubAPICredentialsFrom"};
  }
  return read_metrics(state.hra->metrics, state.pool->scope);
}

}  // namespace

MetricPoller::MetricPoller(Loop& loop, k8s::Client& kubernetes, Cluster& cluster, Pools& pools,
                           Accounts& accounts, Authority& authority, Duration period, Stats& stats)
    : loop_(loop),
      kubernetes_(kubernetes),
      cluster_(cluster),
      pools_(pools),
      accounts_(accounts),
      authority_(authority),
      period_(period),
      stats_(stats),
      first_round_(loop.now()),
      queue_(loop, "poll metrics", max_concurrent_polls,
             [this](k8s::ObjectKey key) { return step(std::move(key)); }) {
  const auto add = [this](const k8s::ObjectKey& key) {
    if (is_polled(pools_.find(key)) || polled_.contains(key)) {
      queue_.add(key);
    }
  };
  pools.observe(add);
  accounts.observe(add);
  authority.observe([this, add] {
    polled_.clear();
    for (const auto& [key, state] : pools_.all()) {
      add(key);
    }
  });
}

PullDemand MetricPoller::demand(const k8s::Hra& hra) const {
  // A refusal is no passing failure, so no earlier demand outlasts it.
  if (const PoolState* state = pools_.find(hra.key);
      state != nullptr && state->pool && state->pool->scope_forbidden) {
    return {};
  }
  const auto found = polled_.find(hra.key);
  return found != polled_.end() && found->second.uid == hra.uid && !hra.metrics.empty()
             ? found->second.demand
             : PullDemand();
}

std::vector<std::string> MetricPoller::problems(const k8s::ObjectKey& pool) const {
  const auto found = polled_.find(pool);
  if (found == polled_.end()) {
    return {};
  }
  const Polled& polled = found->second;
  std::vector<std::string> problems{
      polled.ignored,
      polled.failure.empty() ? "" : "its metrics cannot be polled: " + polled.failure};
  std::erase(problems, "");
  return problems;
}

void MetricPoller::inherit(const k8s::Hra& hra, int replicas) {
  if (replicas > demand(hra).replicas) {
    PullDemand& inherited = polled_for(hra).demand;
    inherited.replicas = replicas;
    inherited.reason = "the count that was found, until the next poll";
  }
}

bool MetricPoller::is_polled(const PoolState* state) const {
  return state != nullptr && state->drives_target && !state->hra->metrics.empty() &&
         authority_.may_scale() && pools_.ready().is_set();
}

MetricPoller::Polled& MetricPoller::polled_for(const k8s::Hra& hra) {
  Polled& polled = polled_[hra.key];
  if (polled.uid != hra.uid) {
    polled = {.uid = hra.uid};
  }
  return polled;
}

Task<WorkQueue::Outcome> MetricPoller::step(k8s::ObjectKey key) {
  const PoolState* state = pools_.find(key);
  if (is_polled(state)) {
    std::ignore = co_await accounts_.await(state->hra->credentials);
    state = pools_.find(key);
  }
  if (!is_polled(state)) {
    polled_.erase(key);
    co_return WorkQueue::Done{};
  }
  const auto hra = state->hra;
  const auto account = accounts_.find(hra->credentials);
  // All pools keep to the same rounds, so that those of one scope share a listing.
  const Question question{first_round_ + (loop_.now() - first_round_) / period_ * period_,
                          hra->metrics, state->pool, account ? *account : nullptr};
  if (std::exchange(polled_for(*hra).question, question) != question) {
    const auto metrics = metrics_of(*state, account);
    if (metrics) {
      record(*hra, co_await poll(question, *metrics), metrics->ignored);
    } else {
      record(*hra, metrics.error(), "");
    }
  }
  co_return WorkQueue::Later{std::chrono::ceil<Duration>(question.round + period_ - loop_.now())};
}

Task<Result<PullDemand>> MetricPoller::poll(Question question, PullMetrics metrics) {
  std::optional<RunnerCensus> runners;
  if (metrics.busy) {
    auto demand = co_await poll_runners(question, *metrics.busy);
    if (!demand || demand->replicas > 0 || !metrics.queue) {
      co_return demand;
    }
    runners = demand->runners;
  }
  auto demand =
      co_await poll_jobs(question.account, question.pool, metrics.queue.value(), question.round);
  if (demand) {
    demand->runners = runners;
  }
  co_return demand;
}

Task<Result<PullDemand>> MetricPoller::poll_runners(Question question, BusyMetric metric) {
  const k8s::TargetRef ref = question.pool->target;
  const auto listed =
      co_await question.account->activity.runners(question.pool->scope, question.round);
  if (!listed) {
    co_return Error{listed.error().message};
  }
  const auto ours = co_await list_ours(ref);
  if (!ours) {
    co_return ours.error();
  }
  const auto target = cluster_.targets(ref.kind).find(ref.key);
  PullDemand demand =
      demand_of(metric, target ? target->replicas.value_or(1) : 0, count_busy(*ours, **listed));
  demand.runners = count_runners(*ours, **listed);
  demand.runners->desired = demand.replicas;
  co_return demand;
}

// By their label and never their name, which a pool in another cluster may share.
Task<Result<std::vector<k8s::RunnerState>>> MetricPoller::list_ours(k8s::TargetRef target) {
  std::vector kinds{k8s::pod_resource};
  if (target.kind == k8s::TargetKind::runner_deployment) {
    kinds.push_back(k8s::runner_resource);
  }
  std::vector<k8s::RunnerState> ours;
  std::size_t out_of_reach = 0;
  for (const k8s::Resource& kind : kinds) {
    const auto listed = co_await k8s::list_runner_states(&kubernetes_, kind, target);
    if (listed) {
      ours.insert(ours.end(), listed->begin(), listed->end());
    }
    // Either kind will do.
    const bool lasting = !listed && (listed.error().forbidden() || listed.error().not_found());
    out_of_reach += lasting ? 1 : 0;
    if (!listed && (!lasting || out_of_reach == kinds.size())) {
      co_return failure("cannot list its {}: {}", kind.plural, listed.error().message);
    }
  }
  co_return ours;
}

void MetricPoller::record(const k8s::Hra& hra, const Result<PullDemand>& demand,
                          const std::string& ignored) {
  const auto found = polled_.find(hra.key);
  if (found == polled_.end() || found->second.uid != hra.uid) {
    return;  // The lead or the HRA changed during the poll.
  }
  Polled& polled = found->second;
  const std::string pool = hra.key.str();
  if (std::exchange(polled.ignored, ignored) != ignored && !ignored.empty()) {
    log::warn("pool needs attention", {{"pool", pool}, {"reason", ignored}});
  }
  if (!demand) {
    ++stats_.failed_polls;
    // A cause that only counts seconds or runs differently is no news.
    const bool news = without_digits(polled.failure) != without_digits(demand.error().message);
    polled.failure = news ? demand.error().message : polled.failure;
    log::write(news ? log::Level::warn : log::Level::debug,
               "cannot poll metrics; the last demand stands",
               {{"pool", pool},
                {"demand", std::to_string(polled.demand.replicas)},
                {"cause", demand.error().message}});
    return;
  }
  log::write(
      std::exchange(polled.failure, {}).empty() ? log::Level::debug : log::Level::info, "polled",
      {{"pool", pool}, {"demand", std::to_string(demand->replicas)}, {"reason", demand->reason}});
  if (std::exchange(polled.demand, *demand).replicas != demand->replicas && observer_) {
    observer_(hra.key);
  }
}

}  // namespace autoscaler::scaling
