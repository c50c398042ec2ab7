#include "scaling/hra/module.h"

#include "scaling/hra/autoscaler/autoscaler.h"
#include "scaling/hra/commands/doctor.h"
#include "scaling/hra/commands/edit.h"
#include "scaling/hra/commands/explain.h"
#include "scaling/hra/event_recorder.h"
#include "scaling/hra/webhook/fallback.h"
#include "scaling/hra/webhook/webhook.h"

namespace autoscaler::scaling::hra {

ModuleType module_type() {
  const github::Grants reads{{"actions", github::Access::read},
                             {github::runners_permission, github::Access::read}};
  return {
      .controllers =
          {{.name = webhook_controller, .does = "keeps reservations", .app_needs = reads},
           {.name = arc::autoscaler_controller, .does = "sets replicas", .app_needs = reads}},
      .needed_by = {arc::runners_controller},
      .configure = [](const Flags&) -> Result<ModuleFactory> {
        return ModuleFactory([](Manager& manager) { return std::make_unique<HraModule>(manager); });
      }};
}

HraModule::HraModule(Manager& manager)
    : manager_(manager),
      settings_(manager.settings()),
      cluster_(manager.loop(), manager.kubernetes(), manager.targets(), settings_.namespaces,
               !has_controllers()),
      pools_(manager.loop(), cluster_, settings_, manager.terminating(), manager.spares()) {
  manager.targets().set_driver(pools_);
  pools_.changed.subscribe(std::bind_front(&HraModule::on_pool_change, this));
}

HraModule::~HraModule() = default;

bool HraModule::has_controllers() const {
  return settings_.takes_deliveries() || settings_.runs(arc::autoscaler_controller);
}

void HraModule::on_pool_change(const k8s::ObjectKey& key) {
  const PoolState* state = pools_.find(key);
  manager_.accounts().assign(id_of(key), state != nullptr ? state->hra->credentials : std::nullopt);
  if (state != nullptr) {
    manager_.targets().load_changed.emit(state->hra->target);
  } else {
    manager_.pool_deleted.emit(id_of(key));
  }
}

void HraModule::start() {
  Loop& loop = manager_.loop();
  for (const std::string_view what :
       {ledger_writes, replica_writes, status_writes, places_writes}) {
    manager_.writes().successes[what] = 0;
  }
  monitor_.emplace(manager_, cluster_, pools_);
  arrivals_.emplace(loop, pools_, manager_.spares());
  if (settings_.takes_deliveries()) {
    if (settings_.dry_run) {
      cluster_.hide_unnamed_jobs();
    }
    webhook_ = std::make_unique<Webhook>(manager_, cluster_, pools_);
    webhook_->dispatcher.handled.subscribe(std::bind_front(&Monitor::on_handled, &*monitor_));
  }
  if (settings_.runs(arc::autoscaler_controller)) {
    autoscaler_ =
        std::make_unique<Autoscaler>(manager_, cluster_, pools_, [this](const k8s::ObjectKey& key) {
          return webhook_ && webhook_->ledger.has_pending(key);
        });
    fallback_ = std::make_unique<Fallback>(
        manager_, Fallback::Parts{cluster_, pools_, webhook_.get(), autoscaler_->gate});
  }
  if (settings_.emits_events && !settings_.dry_run) {
    events_ = std::make_unique<EventRecorder>(loop, manager_.kubernetes(), cluster_, pools_,
                                              manager_.leader_gate(),
                                              std::bind_front(&HraModule::sets_replicas_now, this));
    if (autoscaler_) {
      autoscaler_->replicas.scaled.subscribe(
          std::bind_front(&EventRecorder::on_scaled, events_.get()));
    }
  }
}

bool HraModule::sets_replicas_now() const {
  return autoscaler_ && autoscaler_->gate.is_open();
}

std::string HraModule::problem() const {
  return pools_.ready().is_set() && cluster_.following() ? "" : cluster_.problem();
}

bool HraModule::idle() const {
  // Replicas may be owed, which wait for the first read of ARC's Lease.
  const bool starting =
      autoscaler_ && pools_.ready().is_set() &&
      (!manager_.ready().is_set() ||
       (!autoscaler_->gate.rival_obstacle().empty() && !autoscaler_->gate.rival_is_running()));
  return !starting && (!webhook_ || webhook_->idle()) && (!autoscaler_ || autoscaler_->idle());
}

void HraModule::begin_shutdown() {
  if (autoscaler_) {
    autoscaler_->churn.ignore();
  }
}

JobSink* HraModule::job_sink() {
  return webhook_ ? &webhook_->dispatcher : nullptr;
}

Duration HraModule::recovery_lag() const {
  return webhook_ && webhook_->recovery ? webhook_->recovery->lag() : Duration::zero();
}

void HraModule::examine(Checkup& checkup) {
  budgets_ =
      std::make_unique<BudgetSelection>(manager_.loop(), manager_.kubernetes(), pools_.ready());
  check_pools(manager_, cluster_, pools_, checkup);
  check_cutover(manager_, cluster_, pools_, *budgets_, checkup);
}

std::optional<Module::HeldJob> HraModule::find_job(github::JobId job) const {
  const auto held = pools_.find_held(job);
  return held ? std::optional(HeldJob{held->state->job_of(*held->entry, settings_.enterprise),
                                      held->state->hra->credentials})
              : std::nullopt;
}

void HraModule::explain(Explanation& explanation) {
  router_ = std::make_unique<JobRouter>(manager_.loop(), pools_, manager_.accounts(),
                                        settings_.group_cache_ttl);
  explain_job(manager_.loop(), settings_, cluster_, pools_, *router_, explanation);
}

void HraModule::hand_back(Handback& handback) {
  LedgerEditor(manager_.loop(), cluster_, pools_).hand_back(handback);
}

Result<std::vector<std::string>> HraModule::release(const PoolId& pool,
                                                    std::optional<github::JobId> job) {
  return pool.kind == hra_resource.kind ? LedgerEditor(manager_.loop(), cluster_, pools_)
                                              .release(pool.key, job, settings_.max_job_duration)
                                        : Module::release(pool, job);
}

}  // namespace autoscaler::scaling::hra
