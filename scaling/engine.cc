#include "scaling/engine.h"

#include "scaling/delivery_recovery.h"
#include "scaling/job_checker.h"
#include "scaling/runner_follower.h"

namespace autoscaler::scaling {

// Everything that keeps the ledgers.
struct Engine::WebhookController {
  WebhookController(Loop& loop, k8s::Client& kubernetes, github::Client* github, Engine& engine)
      : router(loop, engine.pools_, github, engine.settings_.group_cache_ttl),
        pods(loop, kubernetes, engine.pools_, engine.settings_.watch_namespace),
        ledger(loop, engine.cluster_, engine.pools_, engine.settings_.max_job_duration,
               engine.stats_),
        guesses(loop, engine.pools_, router, ledger),
        follower(loop, engine.cluster_, engine.pools_, pods, ledger, engine.settings_),
        parts{engine.cluster_, engine.pools_, router,           pods,
              ledger,          guesses,       engine.settings_, engine.stats_},
        dispatcher(loop, parts) {
    if (github == nullptr || engine.settings_.recovery_interval == Duration::zero()) {
      return;
    }
    checker.emplace(loop, *github, dispatcher, parts);
    if (!engine.settings_.hooks.empty()) {
      recovery.emplace(loop, *github, engine.pools_, dispatcher, engine.settings_, engine.stats_);
    }
  }

  JobRouter router;
  RunnerPods pods;
  LedgerWriter ledger;
  GuessCorrector guesses;
  RunnerFollower follower;
  Dispatcher::Parts parts;
  Dispatcher dispatcher;
  std::optional<JobChecker> checker;
  std::optional<DeliveryRecovery> recovery;
};

Engine::Engine(Loop& loop, k8s::Client& kubernetes, github::Client* github, Settings settings)
    : settings_(std::move(settings)),
      cluster_(loop, kubernetes, settings_.watch_namespace),
      pools_(loop, cluster_, settings_.common_labels) {
  if (settings_.keeps_ledger) {
    webhook_ = std::make_unique<WebhookController>(loop, kubernetes, github, *this);
  }
  if (settings_.sets_replicas) {
    replicas_.emplace(loop, cluster_, pools_, webhook_ ? &webhook_->ledger : nullptr,
                      settings_.default_scale_down_delay, stats_);
  }
  cluster_.start();
}

Engine::~Engine() = default;

Dispatcher* Engine::dispatcher() {
  return webhook_ ? &webhook_->dispatcher : nullptr;
}

Result<> Engine::readiness() const {
  if (!pools_.ready().is_set()) {
    return Error{cluster_.problem()};
  }
  return Ok{};
}

bool Engine::idle() const {
  return (!webhook_ || (webhook_->dispatcher.idle() && webhook_->ledger.idle())) &&
         (!replicas_ || replicas_->idle());
}

std::size_t Engine::recovery_backlog() const {
  return webhook_ && webhook_->recovery ? webhook_->recovery->backlog() : 0;
}

Duration Engine::recovery_lag() const {
  return webhook_ && webhook_->recovery ? webhook_->recovery->lag() : Duration::zero();
}

}  // namespace autoscaler::scaling
