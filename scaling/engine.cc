#include "scaling/engine.h"

namespace autoscaler::scaling {

Engine::Engine(Loop& loop, k8s::Client& kubernetes, github::Client* github, Settings settings)
    : settings_(std::move(settings)),
      cluster_(loop, kubernetes, settings_.watch_namespace),
      pools_(loop, cluster_, settings_.common_labels) {
  if (settings_.keeps_ledger) {
    auto* visibility = github != nullptr ? &visibility_.emplace(loop, *github) : nullptr;
    dispatcher_.emplace(loop, cluster_, pools_, ledger_.emplace(loop, cluster_, pools_, stats_),
                        visibility, settings_, stats_);
  }
  if (settings_.sets_replicas) {
    replicas_.emplace(loop, cluster_, pools_, ledger_ ? &*ledger_ : nullptr,
                      settings_.default_scale_down_delay, stats_);
  }
  cluster_.start();
}

Result<> Engine::readiness() const {
  if (!pools_.ready().is_set()) {
    return Error{cluster_.why_not_synced()};
  }
  return Ok{};
}

bool Engine::idle() const {
  return (!dispatcher_ || dispatcher_->idle()) && (!ledger_ || ledger_->idle()) &&
         (!replicas_ || replicas_->idle());
}

}  // namespace autoscaler::scaling
