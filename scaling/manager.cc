#include "scaling/manager.h"

#include <algorithm>

#include "common/log.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {
namespace {

std::optional<k8s::ObjectKey> election_lease(const Settings& settings) {
  auto lease = settings.dry_run ? std::nullopt : settings.leader_lease;
  if (lease && lease->ns.empty()) {
    lease->ns = settings.own_namespace;
  }
  return lease;
}

template <typename Item>
std::vector<Item> gather(const std::vector<std::unique_ptr<Module>>& modules,
                         std::vector<Item> (Module::*items_of)() const) {
  std::vector<Item> all;
  for (const auto& module : modules) {
    std::ranges::move((*module.*items_of)(), std::back_inserter(all));
  }
  return all;
}

}  // namespace

Manager::Manager(Loop& loop, k8s::Client& kubernetes, github::Client* github,
                 http::Transport* github_transport, Settings settings)
    : loop_(loop),
      kubernetes_(kubernetes),
      github_(github),
      github_transport_(github_transport),
      settings_(std::move(settings)),
      ready_(loop),
      journal_(loop.clock()),
      writes_{.successes = {{budget_writes, 0}}},
      accounts_(loop, kubernetes, github, settings_.reads_secrets() ? github_transport : nullptr,
                settings_),
      targets_(loop, kubernetes, settings_.namespaces),
      terminating_(loop, kubernetes),
      leadership_(loop, kubernetes, election_lease(settings_), settings_.identity),
      leader_gate_(loop, leadership_),
      spares_(loop, kubernetes, leader_gate_, settings_) {}

void Manager::start() {
  if (settings_.dry_run) {
    kubernetes_.set_read_only();
  }
  leadership_.start();
  spares_.start();
  for (const auto& module : modules_) {
    module->start();
  }
  watch();
}

void Manager::reconfigure_github(github::Client* github, github::Site site) {
  settings_.github_site = std::move(site);
  if (github_ == nullptr && github != nullptr) {
    github_ = github;
    accounts_.set_own(*github);
  }
}

void Manager::watch() {
  std::vector<TaskHandle> watches;
  watches.reserve(modules_.size());
  for (const auto& module : modules_) {
    watches.push_back(loop_.start(module->watch()));
  }
  loop_.spawn(await_first_lists(std::move(watches)));
}

Task<> Manager::await_first_lists(std::vector<TaskHandle> watches) {
  for (const TaskHandle& watch : watches) {
    co_await watch.join();
  }
  ready_.set();
  log::info("ready");
}

Result<> Manager::readiness() const {
  if (ready_.is_set()) {
    return Ok{};
  }
  for (const auto& module : modules_) {
    if (std::string problem = module->problem(); !problem.empty()) {
      return Error{std::move(problem)};
    }
  }
  return Error{"the lists from the API server are not in yet"};
}

bool Manager::idle() const {
  return std::ranges::all_of(modules_, &Module::idle) && (!budgets_ || budgets_->idle());
}

JobSink* Manager::job_sink() {
  const auto taker = std::ranges::find_if(modules_, &Module::job_sink);
  return taker != modules_.end() ? (*taker)->job_sink() : nullptr;
}

std::vector<PoolReport> Manager::pools() const {
  std::vector<PoolReport> all = gather(modules_, &Module::pools);
  for (PoolReport& pool : all) {
    pool.spares = spares_.plan_for(pool.id);
  }
  return all;
}

std::vector<UnmatchedJob> Manager::unmatched_jobs() const {
  return gather(modules_, &Module::unmatched_jobs);
}

void Manager::collect_budgets(Metrics& metrics) const {
  if (budgets_) {
    budgets_->collect(metrics);
  }
}

std::vector<k8s::Definition> Manager::definitions() const {
  return gather(modules_, &Module::definitions);
}

std::vector<k8s::Permission> Manager::permissions() const {
  std::vector<k8s::Permission> permissions;
  for (const k8s::Namespace& ns : settings_.namespaces.each()) {
    for (const auto& module : modules_) {
      std::ranges::move(module->permissions(ns), std::back_inserter(permissions));
    }
    permissions.push_back(k8s::allow({"create", "patch"}, k8s::event_resource, ns)
                              .or_else("`kubectl describe` shows no Events"));
  }
  if (const auto& lease = leadership_.lease()) {
    const k8s::Resource& leases = k8s::lease_resource;
    permissions.insert(
        permissions.end(),
        {k8s::allow({"get", "update"}, leases, lease->ns).named(lease->name),
         k8s::allow({"create"}, leases, lease->ns),
         k8s::allow({"list", "watch"}, leases, lease->ns).named(lease->name).situational()});
  }
  if (const auto lease = notes_lease()) {
    permissions.push_back(k8s::allow({"list", "watch", "patch"}, k8s::lease_resource, lease->ns)
                              .named(lease->name)
                              .or_else("a replica shows only the deliveries that it took itself"));
  }
  if (settings_.dry_run) {
    for (k8s::Permission& permission : permissions) {
      std::erase_if(permission.verbs, [](std::string_view verb) {
        return verb != "get" && verb != "list" && verb != "watch";
      });
    }
  }
  return permissions;
}

std::optional<k8s::ObjectKey> Manager::notes_lease() const {
  const auto& lease = leadership_.lease();
  if (!lease || !settings_.takes_deliveries()) {
    return std::nullopt;
  }
  return k8s::ObjectKey{lease->ns, k8s::ObjectName(lease->name.str() + "-notes")};
}

k8s::Gate& Manager::gate_against(std::optional<k8s::Rival> rival) {
  if (!rival || settings_.dry_run) {
    return leader_gate_;
  }
  const auto [found, is_new] =
      rival_gates_.try_emplace(rival->lease, loop_, kubernetes_, leadership_, *rival);
  if (is_new) {
    loop_.spawn(start_when_ready(&found->second.lease));
  }
  return found->second.gate;
}

bool Manager::rival_is_running(std::string_view rival) const {
  return std::ranges::any_of(rival_gates_, [&](const auto& item) {
    return item.second.lease.rival().name == rival && item.second.lease.held();
  });
}

// It is not needed before, and reading it would delay readiness.
Task<> Manager::start_when_ready(k8s::RivalLease* lease) {
  co_await ready_.wait();
  lease->start();
}

Budgets& Manager::budgets() {
  if (!budgets_) {
    budgets_.emplace(loop_, kubernetes_, leader_gate_, ready_, writes_);
  }
  return *budgets_;
}

}  // namespace autoscaler::scaling
