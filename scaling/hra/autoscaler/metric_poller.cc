#include "scaling/hra/autoscaler/metric_poller.h"

#include <tuple>

#include "common/log.h"
#include "scaling/hra/autoscaler/job_poll.h"

namespace autoscaler::scaling::hra {
namespace {

// Each makes one call at a time.
constexpr std::size_t max_concurrent_polls = 32;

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

MetricPoller::MetricPoller(Loop& loop, Targets& targets, Pools& pools, Accounts& accounts,
                           k8s::Gate& gate, Duration period)
    : loop_(loop),
      targets_(targets),
      pools_(pools),
      accounts_(accounts),
      gate_(gate),
      period_(period),
      first_round_(loop.now()),
      controller_(loop, {"poll metrics", max_concurrent_polls},
                  std::bind_front(&MetricPoller::step, this)) {
  const auto if_polled = [this](const k8s::ObjectKey& key) {
    return is_polled(pools_.find(key)) || polled_.contains(key) ? std::optional(key) : std::nullopt;
  };
  gate.changed.subscribe([this] { polled_.clear(); });
  controller_.watches(pools.changed, if_polled)
      .watches(accounts.changed, hra_resource.kind)
      .gated_by(gate)
      .requeues_each_term([this, if_polled] {
        auto keys = pools_.keys();
        std::erase_if(keys, std::not_fn(if_polled));
        return keys;
      });
}

PullDemand MetricPoller::demand(const Hra& hra) const {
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
  std::vector<std::string> problems = polled.warnings;
  if (!polled.failure.empty()) {
    problems.push_back("its metrics cannot be polled: " + polled.failure);
  }
  return problems;
}

void MetricPoller::inherit(const Hra& hra, int replicas) {
  if (replicas > demand(hra).replicas) {
    Polled& polled = polled_for(hra);
    polled.demand.replicas = polled.inherited = replicas;
    polled.demand.reason = "the count that was found, until the next poll";
  }
}

bool MetricPoller::is_polled(const PoolState* state) const {
  return state != nullptr && state->drives_target && !state->hra->metrics.empty() &&
         gate_.is_open() && pools_.ready().is_set();
}

MetricPoller::Polled& MetricPoller::polled_for(const Hra& hra) {
  Polled& polled = polled_[hra.key];
  if (polled.uid != hra.uid) {
    polled = {.uid = hra.uid};
  }
  return polled;
}

Task<k8s::StepResult> MetricPoller::step(k8s::ObjectKey key) {
  const PoolState* state = pools_.find(key);
  if (is_polled(state)) {
    std::ignore = co_await accounts_.await(state->hra->credentials);
    state = pools_.find(key);
  }
  if (!is_polled(state)) {
    polled_.erase(key);
    co_return k8s::Done{};
  }
  const auto hra = state->hra;
  const auto account = accounts_.find(hra->credentials);
  // All pools keep to the same rounds, so that those of one scope share a listing.
  const Question question{first_round_ + (loop_.now() - first_round_) / period_ * period_,
                          hra->metrics, state->pool, account ? *account : nullptr};
  if (std::exchange(polled_for(*hra).question, question) != question) {
    const auto metrics = metrics_of(*state, account);
    if (metrics) {
      record(*hra, co_await poll(question, *metrics), metrics->warnings());
    } else {
      record(*hra, metrics.error(), {});
    }
  }
  co_return k8s::requeue_at(loop_, question.round + period_);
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
  const TargetRef ref = question.pool->target;
  const auto listed = co_await question.account->runners.get(question.pool->scope, question.round);
  if (!listed) {
    co_return Error{listed.error().message};
  }
  const auto ours = co_await targets_.list_runners(ref);
  if (!ours) {
    co_return ours.error();
  }
  const auto target = targets_.find(ref);
  PullDemand demand =
      demand_of(metric, target ? target->replicas.value_or(1) : 0, count_busy(*ours, **listed));
  demand.runners = count_runners(*ours, **listed);
  demand.runners->desired = demand.replicas;
  co_return demand;
}

void MetricPoller::record(const Hra& hra, Result<PullDemand> demand,
                          std::vector<std::string> warnings) {
  const auto found = polled_.find(hra.key);
  if (found == polled_.end() || found->second.uid != hra.uid) {
    return;  // The lead or the HRA changed during the poll.
  }
  Polled& polled = found->second;
  const std::string pool = hra.key.str();
  if (demand) {
    std::ranges::copy(demand->faults, std::back_inserter(warnings));
  }
  for (std::string& warning : warnings) {
    // One that only counts seconds or runs differently is no news.
    const auto known = std::ranges::find(polled.warnings, without_digits(warning), without_digits);
    if (known != polled.warnings.end()) {
      warning = *known;
    } else {
      log::warn("pool needs attention", {{"pool", pool}, {"reason", warning}});
    }
  }
  polled.warnings = std::move(warnings);
  if (!demand) {
    ++failed_polls_;
    const bool news = without_digits(polled.failure) != without_digits(demand.error().message);
    polled.failure = news ? demand.error().message : polled.failure;
    log::write(news ? log::Level::warn : log::Level::debug,
               "cannot poll metrics; the last demand stands",
               {{"pool", pool},
                {"demand", std::to_string(polled.demand.replicas)},
                {"cause", demand.error().message}});
    return;
  }
  polled.inherited = demand->has_gaps ? polled.inherited : 0;
  if (demand->replicas < polled.inherited) {
    demand->replicas = polled.inherited;
    demand->reason = "the count that was found, until every job can be read";
  }
  log::write(
      std::exchange(polled.failure, {}).empty() ? log::Level::debug : log::Level::info, "polled",
      {{"pool", pool}, {"demand", std::to_string(demand->replicas)}, {"reason", demand->reason}});
  if (std::exchange(polled.demand, *demand).replicas != demand->replicas) {
    changed.emit(hra.key);
  }
}

}  // namespace autoscaler::scaling::hra
