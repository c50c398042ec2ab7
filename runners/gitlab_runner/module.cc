#include "runners/gitlab_runner/module.h"

#include "runners/gitlab_runner/commands/commands.h"
#include "runners/gitlab_runner/controllers/budget_counter.h"
#include "runners/gitlab_runner/controllers/pool_controller.h"
#include "runners/gitlab_runner/controllers/preview.h"
#include "runners/gitlab_runner/controllers/revoker.h"
#include "runners/gitlab_runner/flags.h"
#include "runners/gitlab_runner/reports.h"
#include "runners/gitlab_runner/rules/jobs.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

struct Controllers {
  Controllers(scaling::Manager& manager, const Settings& settings, Inventory& inventory,
              Notes& notes)
      : gate(manager.gate_against(
            scaling::rival_for(manager.settings(), original, settings.operator_lease))),
        writer(manager.kubernetes(), gate),
        events(manager.loop(), manager.kubernetes(), manager.terminating()),
        parts{manager.loop(), manager, settings, inventory, gate, writer, events},
        pools(parts, notes),
        revoker(parts),
        budgets(manager, inventory) {}

  k8s::Gate& gate;
  k8s::Writer writer;
  EventRecorder events;
  Parts parts;
  PoolController pools;
  Revoker revoker;
  BudgetCounter budgets;
};

}  // namespace

scaling::ModuleType module_type() {
  return {.controllers = {{.name = controller_name,
                           .does = "serves GitLab's Runners and MultiRunners",
                           .brings_credentials = true}},
          .flags = flag_table(),
          .configure = scaling::configure<GitLabModule, read_settings>,
          .translate = translate_flags};
}

struct GitLabModule::State {
  State(scaling::Manager& manager, const Settings& settings)
      : inventory(manager.loop(), manager.kubernetes(), manager.settings().namespaces, settings) {}

  Inventory inventory;
  Notes notes;
  // The service has one of these two, and a subcommand neither.
  std::optional<Controllers> controllers;
  std::optional<Preview> preview;
};

GitLabModule::GitLabModule(scaling::Manager& manager, Settings settings)
    : manager_(manager),
      settings_(std::move(settings)),
      state_(std::make_unique<State>(manager, settings_)) {}

GitLabModule::~GitLabModule() = default;

void GitLabModule::start() {
  if (manager_.settings().dry_run) {
    state_->preview.emplace(manager_, settings_, state_->inventory, state_->notes);
  } else {
    state_->controllers.emplace(manager_, settings_, state_->inventory, state_->notes);
    if (manager_.settings().namespaces.is_all()) {
      manager_.terminating().start();
    }
  }
}

Task<> GitLabModule::watch() {
  co_await k8s::list_anew(state_->inventory.pool_stores());
  if (state_->controllers || state_->preview) {
    co_await k8s::list_anew(state_->inventory.other_stores());
  }
}

std::string GitLabModule::problem() const {
  const std::string problem = k8s::problem_of(state_->inventory.pool_stores());
  return problem.empty() ? k8s::problem_of(state_->inventory.other_stores()) : problem;
}

bool GitLabModule::idle() const {
  return !state_->controllers || state_->controllers->pools.idle();
}

void GitLabModule::begin_shutdown() {
  if (state_->controllers) {
    state_->controllers->pools.stop_calling();
  }
}

Task<> GitLabModule::wind_down() {
  if (state_->controllers) {
    co_await state_->controllers->pools.wind_down();
  }
}

std::vector<scaling::PoolReport> GitLabModule::pools() const {
  std::vector<scaling::PoolReport> reports;
  for (const PoolPtr& pool : state_->inventory.pools()) {
    const auto note = state_->notes.find(pool->id());
    reports.push_back(report_on(manager_.loop(), state_->inventory, *pool,
                                note != state_->notes.end() ? &note->second : nullptr));
    reports.back().is_in_charge = state_->controllers && state_->controllers->pools.ready();
  }
  return reports;
}

void GitLabModule::count(scaling::Census& census) const {
  const Inventory& inventory = state_->inventory;
  if (inventory.jobs.synced().is_set() && inventory.old_jobs.synced().is_set()) {
    count_pods(inventory, census);
  }
}

// Every replica follows the pods, so this is only for a subcommand.
Task<> GitLabModule::survey(k8s::NamespaceSet /*where*/, scaling::Census* census) {
  if (state_->controllers || state_->preview || census->kinds.contains(single_kind.resource.kind)) {
    co_return;
  }
  const k8s::Stores stores = state_->inventory.other_stores();
  for (k8s::ObjectStore* store : stores) {
    store->start();
  }
  const auto has_answer = [](const k8s::ObjectStore* store) {
    return store->synced().is_set() || !store->problem().empty();
  };
  for (const MonoTime limit = manager_.loop().now() + 10s;
       !std::ranges::all_of(stores, has_answer) && manager_.loop().now() < limit;) {
    co_await manager_.loop().sleep(10ms);
  }
  count(*census);
}

std::vector<std::string> GitLabModule::notices() const {
  if (const auto& controllers = state_->controllers;
      controllers && controllers->gate.rival_is_running()) {
    return {
        fmt::format("GitLab's pools are left as they are: {}", controllers->gate.rival_obstacle())};
  }
  return {};
}

void GitLabModule::collect(scaling::Metrics& metrics) const {
  for (const PoolPtr& pool : state_->inventory.pools()) {
    const scaling::Metrics::Labels labels = scaling::labels_of(pool->id());
    metrics.gauge("gitlab_job_pods", "The pods of a GitLab pool's jobs that have not ended.")
        .add(state_->inventory.jobs_of(*pool).size(), labels);
    metrics.gauge("gitlab_concurrent", "How many jobs a GitLab pool may run at once.")
        .add(pool->concurrent, labels);
  }
  if (const auto& controllers = state_->controllers) {
    metrics.gauge("managing_gitlab", "1 while this replica looks after GitLab's pools.")
        .add(controllers->pools.ready());
    metrics.counter("gitlab_events_total", "What happened to GitLab's pools.")
        .add_each(controllers->events.counts(), "reason");
  }
}

void GitLabModule::examine(scaling::Checkup& checkup) {
  checkup.begin("gitlab");
  scaling::check_operator(manager_, original, settings_.operator_lease, checkup);
  check_pools(manager_, settings_, state_->inventory, checkup);
}

void GitLabModule::search(scaling::TagSearch& search) {
  for (const PoolPtr& pool : state_->inventory.pools()) {
    for (const Entry& entry : pool->entries) {
      search.candidates.push_back(match(*pool, entry, search.tags));
    }
    if (const std::string& error = pool->fault.empty() ? pool->status.error : pool->fault;
        !error.empty()) {
      search.notes.push_back(fmt::format("{} is not ready: {}", pool->id().str(), error));
    }
  }
}

void GitLabModule::hand_back(scaling::Handback& handback) {
  hand_back_pools(manager_, settings_, state_->inventory, handback);
}

}  // namespace autoscaler::runners::gitlab_runner
