#include "runners/scale_set/module.h"

#include "runners/lifecycle/census.h"
#include "runners/lifecycle/metrics.h"
#include "runners/scale_set/arc_metrics.h"
#include "runners/scale_set/codec.h"
#include "runners/scale_set/commands/commands.h"
#include "runners/scale_set/controllers/runner_controller.h"
#include "runners/scale_set/controllers/set_controller.h"
#include "runners/scale_set/controllers/source.h"
#include "runners/scale_set/controllers/status_writer.h"
#include "runners/scale_set/controllers/takeover.h"
#include "runners/scale_set/flags.h"
#include "runners/scale_set/reports.h"

namespace autoscaler::runners::scale_set {
namespace {

// For the spares, and for the histograms that every kind of pool has.
void time_job(scaling::Manager& manager, const Set& set, const github::JobMessage& job) {
  using Type = github::JobMessage::Type;
  const auto report = [&](scaling::JobState state, std::optional<Timestamp> from,
                          std::optional<Timestamp> to) {
    if (from && to) {
      manager.job_timed.emit(
          {pool_id(set.key), state, std::max(*to - *from, 0s), job.owner + '/' + job.repository});
    }
  };
  if (job.type == Type::assigned) {
    manager.spares().on_job_queued(pool_id(set.key));
  } else if (job.type == Type::started) {
    if (job.assigned_to_set && job.assigned_to_runner) {
      manager.spares().on_job_started(pool_id(set.key),
                                      *job.assigned_to_runner - *job.assigned_to_set);
    }
    report(scaling::JobState::placed, job.queued ? job.queued : job.assigned_to_set,
           job.assigned_to_runner);
  } else if (job.type == Type::completed) {
    report(scaling::JobState::running, job.assigned_to_runner, job.finished);
  }
}

}  // namespace

scaling::ModuleType module_type() {
  return {.controllers = {{.name = controller_name,
                           .does = "serves ARC's runner scale sets",
                           .brings_credentials = true,
                           .app_needs = {{github::runners_permission, github::Access::write}}}},
          .flags = flag_table(),
          .configure = scaling::configure<ScaleSetModule, read_settings>,
          .translate = translate_flags};
}

struct Controllers {
  Controllers(scaling::Manager& manager, k8s::Gate& gate, const Settings& settings, Readers& with)
      : source(with.inventory, with.rivals, notes),
        events(manager.loop(), manager.kubernetes(), source, manager.terminating()),
        lists(manager.loop(), with.connections, settings.life),
        lifecycle({manager, settings.life, source, with.writer, events, with.connections, lists},
                  gate),
        tracked{manager,        with.inventory, notes,    with.connections,
                with.listeners, with.rivals,    lifecycle},
        tracker(tracked, gate),
        parts{tracked, manager.loop(), settings, tracker, with.writer, events},
        sets(parts, gate),
        runners(parts),
        statuses(parts, gate),
        takeover(parts, gate) {
    with.listeners.job_heard.subscribe(std::bind_front(&JobMetrics::observe, &jobs));
    with.listeners.job_heard.subscribe(std::bind_front(time_job, std::ref(manager)));
  }

  Notes notes;
  JobMetrics jobs;
  Source source;
  EventRecorder events;
  RunnerLists lists;
  Lifecycle lifecycle;
  Tracker::Parts tracked;
  Tracker tracker;
  Parts parts;
  SetController sets;
  RunnerController runners;
  StatusWriter statuses;
  Takeover takeover;
};

ScaleSetModule::ScaleSetModule(scaling::Manager& manager, Settings settings)
    : manager_(manager),
      settings_(std::move(settings)),
      readers_(std::make_unique<Readers>(manager, settings_)) {
  settings_.life.sync_period = manager.settings().sync_period;
  readers_->inventory.sets.changed.subscribe([this](const k8s::ObjectKey& key) {
    const SetPtr set = readers_->inventory.sets.find(key);
    manager_.spares().put(pool_id(key), set ? std::optional(scaling::Spares::Pool{
                                                  set_resource, set->uid, pool_id(key), set->tuning,
                                                  set->experience, true})
                                            : std::nullopt);
  });
}

ScaleSetModule::~ScaleSetModule() = default;

void ScaleSetModule::start() {
  if (!manager_.settings().dry_run) {
    controllers_ =
        std::make_unique<Controllers>(manager_, manager_.leader_gate(), settings_, *readers_);
    return;
  }
  // A session would take the set's messages from whoever serves it now.
  const auto observe = [this](const k8s::ObjectKey& key) {
    if (const SetPtr set = readers_->inventory.sets.find(key)) {
      readers_->listeners.direct(Listener::Goal::observe, set);
    } else {
      readers_->listeners.rest(key);
    }
  };
  readers_->inventory.sets.changed.subscribe(observe);
}

Task<> ScaleSetModule::watch() {
  readers_->inventory.sets.start();
  co_await readers_->inventory.sets.synced().wait();
}

std::string ScaleSetModule::problem() const {
  return readers_->inventory.sets.problem();
}

Task<> ScaleSetModule::wind_down() {
  return readers_->listeners.wind_down();
}

std::vector<scaling::PoolReport> ScaleSetModule::pools() const {
  const bool acts = controllers_ && controllers_->tracker.ready();
  std::vector<scaling::PoolReport> reports;
  for (const k8s::ObjectKey& key : readers_->inventory.sets.keys()) {
    reports.push_back(report_on(*readers_, *readers_->inventory.sets.find(key),
                                acts ? &controllers_->notes : nullptr));
  }
  return reports;
}

void ScaleSetModule::count(scaling::Census& census) const {
  if (controllers_ && controllers_->tracker.ready()) {
    census.kinds.insert(set_resource.kind);
    controllers_->lifecycle.count(census);
  }
}

// A runner's job is noted on its EphemeralRunner, and that it is online is noted nowhere.
Task<> ScaleSetModule::survey(k8s::NamespaceSet where, scaling::Census* census) {
  std::set<k8s::ObjectKey> busy;
  const auto note_job = [&](json::Value object) {
    if (const Runner runner = decode_runner(settings_, object); !runner.status.job.id.empty()) {
      busy.insert(runner.key);
    }
  };
  const auto count = [&](scaling::PoolCensus& pool, json::Value object) {
    const Pod pod = decode_pod(object);
    if (pod.owner && pod.owner->kind == runner_resource.kind) {
      count_pod(pool, pod, busy.contains(pod.key) || pod.marks.busy_since, false);
    }
  };
  if (!census->kinds.contains(set_resource.kind) &&
      co_await manager_.kubernetes().list_in(runner_resource, where, note_job,
                                             {.from_cache = true})) {
    co_await survey_pods(&manager_, where, {set_resource.kind, label::set_name, count}, census);
  }
}

std::vector<std::string> ScaleSetModule::notices() const {
  if (controllers_ && !manager_.leader_gate().is_open()) {
    return {
        "This replica does not lead, so it shows a scale set's waiting jobs only once they have "
        "waited 20 s."};
  }
  return {};
}

void ScaleSetModule::collect(scaling::Metrics& metrics) const {
  // A dry run's counts must not reach the dashboards and alerts of a live ARC.
  if (!controllers_) {
    return;
  }
  const Tracker& tracker = controllers_->tracker;
  metrics.gauge("managing_scale_sets", "1 while this replica looks after the scale sets.")
      .add(tracker.ready());
  collect_shared(metrics, controllers_->events, readers_->writer);
  controllers_->jobs.collect(metrics);
  if (!tracker.ready()) {
    return;
  }
  for (const k8s::ObjectKey& key : readers_->inventory.sets.keys()) {
    const SetPtr set = readers_->inventory.sets.find(key);
    count_runners(metrics, pool_id(key), tracker.members_of(*set));
    collect_set(metrics, *readers_, *set, controllers_->notes);
  }
}

void ScaleSetModule::examine(scaling::Checkup& checkup) {
  check_sets(*readers_, checkup);
}

void ScaleSetModule::explain(scaling::Explanation& explanation) {
  explain_job(*readers_, explanation);
}

void ScaleSetModule::hand_back(scaling::Handback& handback) {
  hand_back_sets(*readers_, handback);
}

}  // namespace autoscaler::runners::scale_set
