#include "scaling/hra/webhook/webhook.h"

namespace autoscaler::scaling::hra {

Webhook::Webhook(Manager& manager, Cluster& cluster, Pools& pools)
    : router(manager.loop(), pools, manager.accounts(), manager.settings().group_cache_ttl),
      pods(manager.loop(), manager.kubernetes(), manager.targets(), pools,
           manager.settings().watch_namespace),
      ledger(manager.loop(), cluster, pools, manager.settings().max_job_duration, manager.journal(),
             manager.writes()),
      reserver(pools, router, ledger, stats),
      guesses(manager.loop(), pools, router, ledger, reserver),
      follower(manager.loop(), cluster, pools, pods, ledger, manager.settings()),
      dispatcher(manager.loop(), {cluster, pools, router, pods, ledger, reserver, guesses,
                                  manager.settings(), stats}) {
  const Settings& settings = manager.settings();
  if (settings.recovery_interval == Duration::zero()) {
    return;
  }
  checker.emplace(
      manager.loop(), manager.leader_gate(),
      JobChecker::Parts{pools, manager.accounts(), router, ledger, guesses, dispatcher, settings});
  if (manager.github() != nullptr && !settings.hooks.empty()) {
    recovery.emplace(manager.loop(), *manager.github(), manager.leader_gate(), pools, dispatcher,
                     settings, stats);
  }
}

}  // namespace autoscaler::scaling::hra
