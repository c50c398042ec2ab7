#include "scaling/hra/webhook/webhook.h"

namespace autoscaler::scaling::hra {

Webhook::Webhook(Manager& manager, Cluster& cluster, Pools& pools)
    : router(manager.loop(), pools, manager.accounts(), manager.settings().group_cache_ttl),
      finder(pools, manager.accounts(), router),
      pods(manager.loop(), manager.kubernetes(), manager.targets(), pools,
           manager.settings().namespaces),
      ledger(manager.loop(), cluster, pools, finder, manager.settings().max_job_duration,
             manager.journal(), manager.writes()),
      reserver(pools, router, ledger, stats),
      guesses(manager.loop(), pools, router, ledger, reserver, unplaced),
      follower(manager.loop(), cluster, pools, pods, finder, ledger, manager.settings()),
      dispatcher(manager.loop(), {cluster, pools, router, finder, pods, ledger, reserver, guesses,
                                  unplaced, manager.settings(), stats}),
      placer(manager.loop(), {pools, manager.accounts(), router, ledger, dispatcher, unplaced,
                              manager.settings()}) {
  const Settings& settings = manager.settings();
  if (settings.recovery_interval == Duration::zero()) {
    return;
  }
  checker.emplace(manager.loop(), manager.leader_gate(),
                  JobChecker::Parts{pools, manager.accounts(), router, finder, ledger, guesses,
                                    dispatcher, settings});
  if (manager.github() != nullptr && !settings.hooks.empty()) {
    recovery.emplace(manager.loop(), *manager.github(), manager.leader_gate(), pools, finder,
                     dispatcher, settings, stats);
    unplaced_recovery.emplace(
        manager.loop(),
        UnplacedRecovery::Parts{*manager.github(), pools, finder, dispatcher, settings});
  }
}

}  // namespace autoscaler::scaling::hra
