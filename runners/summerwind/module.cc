#include "runners/summerwind/module.h"

#include "common/log.h"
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

std::string_view state_of(const Member& member) {
  if (member.is_leaving || member.has_stopped) {
    return "leaving";
  }
  if (member.stage < Member::Stage::started) {
    return "pending";
  }
  return member.stage == Member::Stage::started ? "registering" : "registered";
}

scaling::Metrics::Tally count_by_state(const PoolSnapshot& pool) {
  scaling::Metrics::Tally tally{
      {"pending", 0}, {"registering", 0}, {"registered", 0}, {"leaving", 0}};
  for (const Member& member : pool.members) {
    ++tally[state_of(member)];
  }
  return tally;
}

}  // namespace

scaling::ModuleType module_type() {
  return {.controllers = {{arc::runners_controller, "makes pods"}},
          .needed_by = {scaling::webhook_controller, arc::autoscaler_controller},
          .flags = flag_table(),
          .configure = [](const Flags& flags) -> Result<scaling::ModuleFactory> {
            const auto settings = read_settings(flags);
            if (!settings) {
              return settings.error();
            }
            return scaling::ModuleFactory([settings = *settings](scaling::Manager& manager) {
              return std::make_unique<SummerwindModule>(manager, settings);
            });
          }};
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
        starter({loop, settings, inventory, tracker, writer, events, fields, access,
                 manager.terminating()}),
        sweeper({loop, manager.kubernetes(), inventory, tracker, writer, events}, gate),
        runners({loop, settings, inventory, tracker, writer, events, starter, sweeper}, gate) {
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

void SummerwindModule::collect(scaling::Metrics& metrics) const {
  if (!controllers_) {
    return;
  }
  const Tracker& tracker = controllers_->tracker;
  auto& runners = metrics.gauge("runners", "A pool's runners, as the leader sees them.");
  if (tracker.ready()) {
    for (const PoolId& pool : controllers_->inventory.all_pools()) {
      runners.add_each(count_by_state(tracker.snapshot(pool).value()), "state",
                       {{"namespace", pool.key.ns.str()},
                        {"kind", to_lower(pool.kind.str())},
                        {"name", pool.key.name.str()}});
    }
  }
  metrics.gauge("managing_runners", "1 while this replica makes and removes runners.")
      .add(tracker.ready());
  metrics.counter("runner_events_total", "What happened to runners.")
      .add_each(controllers_->events.counts(), "reason");
  metrics.counter("runner_writes_total", "Successful writes to runners' objects, Events aside.")
      .add(controllers_->writer.writes());
}

void SummerwindModule::examine(scaling::Checkup& checkup) {
  if (makes_runners()) {
    check_runners(manager_, checkup);
  }
}

// Whatever the controllers are now, runners may have been made under others.
void SummerwindModule::hand_back(scaling::Handback& handback) {
  std::ranges::move(hand_back_runners(manager_), std::back_inserter(handback.runners));
}

}  // namespace autoscaler::runners::summerwind
