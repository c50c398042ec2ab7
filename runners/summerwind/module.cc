#include "runners/summerwind/module.h"

#include "common/log.h"
#include "runners/lifecycle/census.h"
#include "runners/lifecycle/metrics.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/commands/doctor.h"
#include "runners/summerwind/commands/handback.h"
#include "runners/summerwind/controllers/pool_controller.h"
#include "runners/summerwind/controllers/runner_controller.h"
#include "runners/summerwind/controllers/status_writer.h"
#include "runners/summerwind/flags.h"
#include "runners/summerwind/targets.h"
#include "scaling/arc_manager.h"

namespace autoscaler::runners::summerwind {
namespace {

namespace arc = scaling::arc;

scaling::PoolReport report_on(const k8s::Resource& resource, const scaling::Target& target) {
  const PoolId id{resource.kind, target.key};
  const int replicas = target.deleting ? 0 : target.replicas.value_or(1);
  const int allowed = target.ceiling ? std::min(replicas, target.ceiling->replicas) : replicas;
  return {.id = id,
          .resource = resource,
          .uid = target.uid,
          .owner_of_pods = id,
          .stored_verdict = target.verdict,
          .target = id.str(),
          .labels = {target.labels.begin(), target.labels.end()},
          .replicas = allowed,
          .stored_replicas = allowed,
          .minimum = replicas,
          .maximum = replicas,
          .reason = "no HRA names it, so its own replicas apply",
          .cap = scaling::budget_trouble(target.ceiling, replicas)};
}

}  // namespace

scaling::ModuleType module_type() {
  return {.controllers = {{.name = arc::runners_controller,
                           .does = "makes pods",
                           .borrows_credentials = true,
                           .app_needs = {{github::runners_permission, github::Access::write}}}},
          .needed_by = {scaling::webhook_controller, arc::autoscaler_controller},
          .flags = flag_table(),
          .configure = scaling::configure<SummerwindModule, read_settings>};
}

// ARC's manager does the same work, so all of these wait while it runs.
struct SummerwindModule::Controllers {
  Controllers(Loop& loop, scaling::Manager& manager, k8s::Gate& gate, const Settings& settings)
      : inventory(loop, manager.kubernetes(), manager.settings()),
        source(inventory, manager.targets()),
        writer(manager.kubernetes(), gate),
        events(loop, manager.kubernetes(), source, manager.terminating()),
        fields(loop, manager.kubernetes(), events),
        access(manager.accounts(), manager.settings()),
        runner_lists(loop, access, settings.life),
        lifecycle({manager, settings.life, source, writer, events, access, runner_lists}, gate),
        tracker({loop, inventory, source, manager.targets(), lifecycle}, manager.ready(), gate),
        pools(
            {loop, inventory, tracker, writer, events, fields, runner_lists, manager.terminating()},
            gate),
        statuses({loop, inventory, tracker, writer}, gate),
        volumes({loop, inventory, tracker, writer}, gate),
        registrar({loop, inventory, tracker, access}, gate),
        starter({loop, settings, inventory, tracker, writer, events, fields, access, registrar,
                 volumes, manager.terminating()}),
        sweeper({manager.kubernetes(), inventory, tracker, writer, events}),
        runners({loop, settings, inventory, tracker, writer, events, registrar, starter, sweeper,
                 volumes},
                gate) {
    gate.keep_rival_out();
  }

  Inventory inventory;
  Source source;
  k8s::Writer writer;
  EventRecorder events;
  FieldChecker fields;
  Access access;
  RunnerLists runner_lists;
  Lifecycle lifecycle;
  Tracker tracker;
  PoolController pools;
  StatusWriter statuses;
  VolumeKeeper volumes;
  Registrar registrar;
  Starter starter;
  Sweeper sweeper;
  RunnerController runners;
};

SummerwindModule::SummerwindModule(scaling::Manager& manager, Settings settings)
    : manager_(manager), settings_(std::move(settings)) {
  settings_.life.sync_period = manager.settings().sync_period;
  manager.targets().add_kind(runner_deployment_target);
  manager.targets().add_kind(runner_set_target);
}

SummerwindModule::~SummerwindModule() = default;

bool SummerwindModule::makes_runners() const {
  return manager_.settings().runs(arc::runners_controller);
}

void SummerwindModule::start() {
  if (!makes_runners()) {
    return;
  }
  if (manager_.settings().dry_run) {
    log::info("a dry run leaves out the runners controller");
    return;
  }
  if (manager_.github() == nullptr) {
    log::warn("no GitHub credentials, so only pools with githubAPICredentialsFrom get runners");
  }
  controllers_ =
      std::make_unique<Controllers>(manager_.loop(), manager_, arc::gate(manager_), settings_);
}

// One that an HRA names is part of that HRA's pool, though its own verdict has to go first.
std::vector<scaling::PoolReport> SummerwindModule::pools() const {
  std::vector<scaling::PoolReport> reports;
  if (!makes_runners() || !manager_.ready().is_set()) {
    return reports;
  }
  const scaling::Targets& targets = manager_.targets();
  for (const k8s::Resource& resource : {deployment_resource, runner_set_resource}) {
    for (const k8s::ObjectKey& key : targets.store(resource.kind).keys()) {
      const PoolId id{resource.kind, key};
      if (const auto target = targets.find(id); !targets.names(id) || !target->verdict.empty()) {
        reports.push_back(report_on(resource, *target));
        if (targets.names(id)) {
          reports.back().owner_of_pods = {};
          reports.back().cap.reset();
        }
        reports.back().is_in_charge = controllers_ && controllers_->tracker.ready();
      }
    }
  }
  return reports;
}

void SummerwindModule::count(scaling::Census& census) const {
  if (!controllers_ || !controllers_->tracker.ready()) {
    return;
  }
  census.kinds.insert({kinds::deployment, kinds::runner_set});
  controllers_->lifecycle.count(census);
  for (const PoolId& pool : controllers_->inventory.all_pools()) {
    if (const WorkloadPtr workload = controllers_->inventory.find(pool);
        workload && !workload->source.fault.empty()) {
      census.pools[pool].setbacks.push_back(
          {scaling::Cause::configuration,
           "no runner is made from its template: " + workload->source.fault,
           "correct the spec of " + pool.str()});
    }
  }
}

Task<> SummerwindModule::survey(k8s::NamespaceSet where, scaling::Census* census) {
  const auto count = [](scaling::PoolCensus& pool, json::Value pod) {
    count_marked_pod(pool, decode_pod(pod));
  };
  co_await survey_pods(&manager_, where, {kinds::deployment, label::deployment, count}, census);
  co_await survey_pods(&manager_, where, {kinds::runner_set, label::runner_set, count}, census);
}

void SummerwindModule::collect(scaling::Metrics& metrics) const {
  if (!controllers_) {
    return;
  }
  const Tracker& tracker = controllers_->tracker;
  if (tracker.ready()) {
    for (const PoolId& pool : controllers_->inventory.all_pools()) {
      count_runners(metrics, pool, tracker.snapshot(pool).value().members);
    }
  }
  metrics.gauge("managing_runners", "1 while this replica makes and removes runners.")
      .add(tracker.ready());
  collect_shared(metrics, controllers_->events, controllers_->writer);
}

void SummerwindModule::examine(scaling::Checkup& checkup) {
  if (makes_runners()) {
    check_leftovers(manager_, checkup);
    check_runners(manager_, settings_.pods, checkup);
  } else {
    check_pod_maker(manager_, checkup);
  }
}

// Whatever the controllers are now, runners may have been made under others.
void SummerwindModule::hand_back(scaling::Handback& handback) {
  std::ranges::move(hand_back_runners(manager_), std::back_inserter(handback.runners));
}

}  // namespace autoscaler::runners::summerwind
