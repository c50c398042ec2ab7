#include "runners/evryfs/module.h"

#include "runners/evryfs/codec.h"
#include "runners/evryfs/commands/commands.h"
#include "runners/evryfs/controllers/pod_controller.h"
#include "runners/evryfs/controllers/pool_controller.h"
#include "runners/evryfs/controllers/source.h"
#include "runners/evryfs/controllers/token_keeper.h"
#include "runners/evryfs/flags.h"
#include "runners/evryfs/reports.h"
#include "runners/evryfs/target.h"
#include "runners/lifecycle/census.h"
#include "runners/lifecycle/metrics.h"

namespace autoscaler::runners::evryfs {
namespace {

struct Controllers {
  Controllers(scaling::Manager& manager, const Settings& settings, Readers& with)
      : gate(manager.gate_against(
            scaling::rival_for(manager.settings(), original, settings.operator_lease))),
        source(with.inventory, manager.targets()),
        writer(manager.kubernetes(), gate),
        events(manager.loop(), manager.kubernetes(), source, manager.terminating()),
        lifecycle({manager, settings.life, source, writer, events, with.access, with.lists}, gate),
        tracker(manager, with.inventory, lifecycle, gate),
        parts{manager.loop(), manager,    settings,    with.inventory, tracker,
              lifecycle,      with.lists, with.access, writer,         events},
        tokens(parts, gate),
        pools(parts, gate),
        pods(parts, gate) {}

  k8s::Gate& gate;
  Source source;
  k8s::Writer writer;
  EventRecorder events;
  Lifecycle lifecycle;
  Tracker tracker;
  Parts parts;
  TokenKeeper tokens;
  PoolController pools;
  PodController pods;
};

}  // namespace

scaling::ModuleType module_type() {
  return {.controllers = {{.name = controller_name,
                           .does = "serves GithubActionRunners",
                           .borrows_credentials = true,
                           .brings_credentials = true,
                           .app_needs = {{github::runners_permission, github::Access::write}}}},
          .flags = flag_table(),
          .configure = scaling::configure<EvryfsModule, read_settings>,
          .translate = translate_flags};
}

struct EvryfsModule::State : Readers {
  using Readers::Readers;

  bool is_service = false;
  std::optional<Controllers> controllers;  // Absent in a dry run,
  std::map<k8s::ObjectKey, RunnerLists::Follower>
      followers;  // which only lists each pool's runners.
};

EvryfsModule::EvryfsModule(scaling::Manager& manager, Settings settings)
    : manager_(manager),
      settings_(std::move(settings)),
      state_(std::make_unique<State>(manager, settings_)) {
  settings_.life.sync_period = manager.settings().sync_period;
  manager.targets().add_kind(pool_target);
}

EvryfsModule::~EvryfsModule() = default;

void EvryfsModule::start() {
  state_->is_service = true;
  state_->inventory.pools.changed.subscribe(std::bind_front(&EvryfsModule::on_pool_change, this));
  if (!manager_.settings().dry_run) {
    state_->controllers.emplace(manager_, settings_, *state_);
  }
}

void EvryfsModule::on_pool_change(const k8s::ObjectKey& key) {
  const PoolPtr pool = state_->inventory.pools.find(key);
  const auto registration = pool ? pool->registration : std::nullopt;
  manager_.accounts().assign(pool_id(key), registration ? registration->credentials : std::nullopt);
  if (registration && manager_.settings().dry_run) {
    state_->followers[key] = state_->lists.follow(*registration, [] {});
  } else {
    state_->followers.erase(key);
  }
}

// Saved manifests have no pods, so a subcommand lists those only if it needs them.
Task<> EvryfsModule::watch() {
  k8s::Stores stores{&state_->inventory.pools};
  if (state_->is_service) {
    stores.push_back(&state_->inventory.pods);
  }
  return k8s::list_anew(std::move(stores));
}

std::string EvryfsModule::problem() const {
  return k8s::problem_of({&state_->inventory.pools, &state_->inventory.pods});
}

std::vector<scaling::PoolReport> EvryfsModule::pools() const {
  const auto& controllers = state_->controllers;
  std::vector<scaling::PoolReport> reports;
  for (const k8s::ObjectKey& key : state_->inventory.pools.keys()) {
    reports.push_back(report_on(*state_, *state_->inventory.pools.find(key),
                                controllers && controllers->tracker.ready()
                                    ? controllers->tracker.find_note(key)
                                    : nullptr));
    reports.back().is_in_charge = controllers && controllers->tracker.ready();
  }
  return reports;
}

void EvryfsModule::count(scaling::Census& census) const {
  if (const auto& controllers = state_->controllers; controllers && controllers->tracker.ready()) {
    census.kinds.insert(pool_resource.kind);
    controllers->lifecycle.count(census);
  }
}

Task<> EvryfsModule::survey(k8s::NamespaceSet where, scaling::Census* census) {
  const auto count = [](scaling::PoolCensus& pool, json::Value pod) {
    count_marked_pod(pool, decode_pod(pod));
  };
  return survey_pods(&manager_, std::move(where), {pool_resource.kind, pool_label, count}, census);
}

std::vector<std::string> EvryfsModule::notices() const {
  if (const auto& controllers = state_->controllers;
      controllers && controllers->gate.rival_is_running()) {
    return {fmt::format("GithubActionRunners are left as they are: {}",
                        controllers->gate.rival_obstacle())};
  }
  return {};
}

void EvryfsModule::collect(scaling::Metrics& metrics) const {
  const auto& controllers = state_->controllers;
  if (!controllers) {
    return;
  }
  const Tracker& tracker = controllers->tracker;
  metrics.gauge("managing_evryfs", "1 while this replica looks after GithubActionRunners.")
      .add(tracker.ready());
  collect_shared(metrics, controllers->events, controllers->writer);
  for (const k8s::ObjectKey& key :
       tracker.ready() ? state_->inventory.pools.keys() : std::vector<k8s::ObjectKey>()) {
    count_runners(metrics, pool_id(key),
                  tracker.snapshot(state_->inventory.pools.find(key)).members);
  }
}

void EvryfsModule::examine(scaling::Checkup& checkup) {
  checkup.begin("evryfs");
  scaling::check_operator(manager_, original, settings_.operator_lease, checkup);
  check_pools(*state_, checkup);
}

void EvryfsModule::explain(scaling::Explanation& explanation) {
  explain_job(*state_, explanation);
}

void EvryfsModule::hand_back(scaling::Handback& handback) {
  hand_back_pools(*state_, handback);
}

}  // namespace autoscaler::runners::evryfs
