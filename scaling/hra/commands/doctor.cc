#include "scaling/hra/commands/doctor.h"

#include "common/async/blocking.h"
#include "scaling/arc_manager.h"
#include "scaling/hra/autoscaler/job_poll.h"
#include "scaling/hra/ledger_format.h"
#include "scaling/hra/rules/replicas.h"
#include "scaling/hra/rules/routing/router.h"
#include "scaling/spares/experience_format.h"

namespace autoscaler::scaling::hra {
namespace {

// How long to wait for the budgets.
constexpr Duration read_limit = 12s;

std::string edit_command(std::string_view kind, const k8s::ObjectKey& key) {
  return fmt::format("kubectl -n {} edit {} {}", key.ns.str(), kind, key.name.str());
}

// The fix for a pool that takes no jobs because it is broken, or "" if it is not.
std::string fix_for_breakage(const Cluster& cluster, const Pools& pools, const PoolState& state) {
  const Hra& hra = *state.hra;
  const std::string edit = edit_command("hra", hra.key);
  if (!cluster.target_of(hra)) {
    return "create the target, or correct the kind and name in scaleTargetRef: " + edit;
  }
  if (pools.owner_of(hra.target) != &state) {
    return "delete one of the two, or give this one a target of its own: " + edit;
  }
  if (!state.drives_target) {
    return "set both minReplicas and maxReplicas: " + edit;
  }
  if (!state.pool) {
    return "correct its scope: " + edit_command(to_lower(hra.target.kind.str()), hra.target.key);
  }
  return state.pool->scope_forbidden
             ? fmt::format("add --allow-scope '{}', or delete the pool",
                           grant_for(hra.key.ns, state.pool->scope, state.pool->group).str())
             : "";
}

void check_annotations(const Hra& hra, Checkup& checkup) {
  const std::vector<std::string> settable{"accept-overflow", "accept-unlabelled", "cordon",
                                          "default-labels",  "fallback-after",    "max-spare",
                                          "priority",        "start-at-once",     "time-zone"};
  const std::array ours{budget_annotation, experience_annotation, ledger_annotation,
                        places_annotation, stalled_annotation,    verdict_annotation};
  for (const auto& [name, value] : hra.annotations) {
    if (std::ranges::count(settable, name) == 0 && std::ranges::count(ours, name) == 0) {
      checkup.warn(hra.key.str(),
                   fmt::format("the annotation {}{} means nothing", k8s::annotation_prefix, name),
                   "remove it, or make it one of " + join(settable, ", "));
    }
  }
}

// An offset fixes only the first occurrence. The rest follow the clock of the pool's zone.
void check_schedules(const PoolState& state, Checkup& checkup) {
  const Hra& hra = *state.hra;
  const auto is_of_another_zone = [&](const ScheduledOverride& each) {
    return !each.frequency.empty() && each.start && each.start_offset != 0s &&
           state.zone.to_local(*each.start).time_since_epoch() !=
               each.start->time_since_epoch() + each.start_offset;
  };
  if (!hra.annotation("time-zone") && std::ranges::any_of(hra.schedules, is_of_another_zone)) {
    checkup.warn(hra.key.str(),
                 "a recurring schedule has an offset from UTC and the pool has no time zone, so it "
                 "shifts by an hour on the local clock when summer time begins or ends",
                 fmt::format("kubectl -n {} annotate hra {} {}time-zone=AREA/CITY",
                             hra.key.ns.str(), hra.key.name.str(), k8s::annotation_prefix));
  }
}

void note_platform(const PoolState& state, Checkup& checkup) {
  for (const auto& [on_nodes, usual] : {std::pair{&state.target->node_systems, "linux"},
                                        {&state.target->node_architectures, "x64"}}) {
    if (!on_nodes->empty() && !state.pool->has(github::Label(usual))) {
      checkup.note(fmt::format("{} takes no {} job, since its pods go to {} nodes",
                               state.hra->key.str(), usual, on_nodes->front()));
    }
  }
}

// The check of the credentials names any that are missing.
void check_repositories(Manager& manager, const PoolState& state,
                        const std::optional<QueueMetric>& metric, Checkup& checkup) {
  if (!metric || !manager.settings().runs(arc::autoscaler_controller)) {
    return;
  }
  Loop& loop = manager.loop();
  const auto account = block_on(loop, manager.accounts().await(state.hra->credentials));
  if (!account || !*account) {
    return;
  }
  const std::string name = state.hra->key.str();
  const std::string fix =
      "if that lasts, correct repositoryNames, or let the credentials read the repository's "
      "Actions";
  const auto demand = block_on(loop, poll_jobs(*account, state.pool, *metric, MonoTime::min()));
  if (!demand) {
    checkup.fail(name, "its jobs cannot be polled: " + demand.error().message, fix);
    return;
  }
  for (const std::string& fault : demand->faults) {
    checkup.warn(name, fault, fix);
  }
}

void check_pool(Manager& manager, const Cluster& cluster, const Pools& pools,
                const k8s::ObjectKey& key, Checkup& checkup) {
  const PoolState* present = pools.find(key);
  if (present == nullptr) {
    return;
  }
  const PoolState state = *present;  // Asking GitHub runs the loop, and so the watches.
  const Hra& hra = *state.hra;
  const std::string name = hra.key.str();
  const std::string edit = edit_command("hra", hra.key);
  if (const std::string fix = fix_for_breakage(cluster, pools, *present); !fix.empty()) {
    checkup.fail(
        name,
        (cluster.target_of(hra) ? "" : "it is orphaned: ") + join(state.reported_problems, "; "),
        fix);
    return;
  }
  for (const std::string& problem : state.reported_problems) {
    if (problem == full_ledger_problem) {
      checkup.fail(name, problem,
                   "raise maxReplicas or add a pool; if its jobs are stuck, run: runner-autoscaler "
                   "release --pool " +
                       name);
      continue;
    }
    checkup.warn(name, problem,
                 problem == state.ledger_problem
                     ? "leave that annotation to the service, and run its newest version"
                     : "correct that field: " + edit);
  }
  check_annotations(hra, checkup);
  check_schedules(state, checkup);
  note_platform(state, checkup);
  if (!hra.metrics.empty()) {
    if (const auto metrics = read_metrics(hra.metrics, state.pool->scope); !metrics) {
      checkup.fail(name, metrics.error().message, "correct spec.metrics: " + edit);
    } else {
      for (std::string& warning : metrics->warnings()) {
        checkup.warn(name, std::move(warning), "correct spec.metrics: " + edit);
      }
      check_repositories(manager, state, metrics->queue, checkup);
    }
  } else if (!hra.job_trigger && hra.schedules.empty()) {
    checkup.warn(name, "it has no workflowJob trigger, metric or schedule, so nothing scales it",
                 "add `scaleUpTriggers: [{githubEvent: {workflowJob: {}}}]`: " + edit);
  }
  if (hra.is_cordoned() || (hra.job_trigger && !state.pool->closed_because.empty())) {
    checkup.warn(
        name,
        hra.is_cordoned() ? "it is cordoned, so it takes no new jobs and keeps no idle runner"
                          : state.pool->closed_because + ", so it takes no new jobs",
        "if that is not meant, remove the cordon annotation or let the deletion finish: " + edit);
  }
  if (hra.max_replicas <= 0) {
    checkup.warn(name, "its maxReplicas is 0, so its jobs get no runner",
                 "raise it, unless the pool is meant to be parked: " + edit);
  }
  if (const PoolPtr rival = shadow_over(state.pool, pools.index())) {
    checkup.warn(
        name, fmt::format("it is shadowed: {} wins every job that it could take", rival->key.str()),
        fmt::format("give it a label of its own, or annotate it {0}accept-overflow=true or with a "
                    "higher {0}priority",
                    k8s::annotation_prefix));
  }
}

void name_inert_features(const Hra& hra, const std::vector<k8s::ObjectKey>& budgets,
                         const std::string& presence, Checkup& checkup) {
  const auto inert = [&](const std::string& feature, std::string fix) {
    checkup.warn(hra.key.str(), fmt::format("{} beside ARC's manager ({})", feature, presence),
                 std::move(fix));
  };
  if (hra.annotation("time-zone")) {
    inert("its time-zone annotation is inert",
          "set TZ on ARC's manager instead, or write the schedule in UTC");
  }
  if (hra.is_cordoned() &&
      (hra.min_replicas > 0 || !hra.metrics.empty() || !hra.schedules.empty())) {
    inert("its cordon does not remove its idle runners", "set maxReplicas to 0 as well");
  }
  for (const std::string name : {"start-at-once", "fallback-after"}) {
    if (hra.annotation(name)) {
      inert(fmt::format("its {} annotation is inert", name),
            "take the runners over, as in docs/takeover.md");
    }
  }
  for (const k8s::ObjectKey& budget : budgets) {
    inert(fmt::format("the budget {} is inert", budget.str()),
          "limit the pool by its maxReplicas instead");
  }
  if (budget_share(hra)) {
    inert("its places annotation goes stale, and delays jobs,",
          fmt::format("kubectl -n {} annotate hra {} {}{}-", hra.key.ns.str(), hra.key.name.str(),
                      k8s::annotation_prefix, places_annotation));
  }
  if (hra.job_trigger && !hra.metrics.empty()) {
    inert("taking the larger of its webhooks' and its metrics' demand is inert",
          "the manager adds the two; remove spec.metrics if that is too many");
  }
}

struct Forecast {
  const PoolState* state;
  std::shared_ptr<const Target> target;
  Influences influences;
  Duration default_scale_down_delay;
  Timestamp now;
};

ReplicaPlan plan_of(const Forecast& pool) {
  const Hra& hra = *pool.state->hra;
  return plan_replicas(hra, hra.status, *pool.target, pool.default_scale_down_delay, pool.now,
                       pool.influences);
}

void apply_budgets(const std::vector<Cap>& caps, std::vector<Forecast>& pools) {
  std::vector<Claim> claims;
  for (const Forecast& pool : pools) {
    const ReplicaPlan plan = plan_of(pool);
    claims.push_back(
        claim_of(pool.state->hra->key, pool.state->ledger, plan.demand, plan.replicas, pool.now));
  }
  const std::vector<Ceiling> shares = share_out(caps, claims);
  for (std::size_t i = 0; i < pools.size(); ++i) {
    pools[i].influences.ceiling = shares[i];
  }
}

void compare(const Forecast& pool, Checkup& checkup) {
  const Hra& hra = *pool.state->hra;
  const ReplicaPlan plan = plan_of(pool);
  const int present = pool.target->replicas.value_or(1);
  const std::string fix =
      "if that is not meant, correct its bounds first: " + edit_command("hra", hra.key);
  if (plan.replicas != present) {
    checkup.warn(hra.key.str(),
                 fmt::format("at a cutover its replicas would change from {} to {}: {}", present,
                             plan.replicas, plan.reason),
                 fix);
  }
}

// Why ARC's manager counts as being at work, or "".
std::string arc_presence(Manager& manager, Checkup& checkup) {
  if (!manager.settings().runs(arc::autoscaler_controller)) {
    return "the autoscaler controller is off";
  }
  const Presence presence = arc::look_for_manager(manager);
  if (presence.forbidden) {
    checkup.warn(
        "ARC's manager", "its Lease may not be read, so it is not known whether it runs",
        "if it does, pass --controllers=webhook, as the name github-webhook-server implies");
  }
  for (const k8s::ObjectKey& lease : presence.ignored) {
    checkup.warn("Lease " + lease.str(),
                 "it is ignored, since nothing shows that ARC is installed in its namespace",
                 fmt::format("if ARC's manager runs there, set --arc-lease {}; if not, delete it",
                             lease.str()));
  }
  return presence.sign;
}

}  // namespace

void check_pools(Manager& manager, const Cluster& cluster, const Pools& pools, Checkup& checkup) {
  checkup.begin("pools");
  for (const k8s::ObjectKey& key : pools.keys()) {
    check_pool(manager, cluster, pools, key, checkup);
  }
  for (const TargetKind& each : cluster.targets().kinds()) {
    const k8s::Kind kind = each.resource.kind;
    for (const k8s::ObjectKey& key : cluster.targets().store(kind).keys()) {
      if (const TargetRef target{kind, key};
          !each.scales_itself && pools.owner_of(target) == nullptr) {
        checkup.warn(
            target.str(),
            "it is orphaned: no HorizontalRunnerAutoscaler names it, so no job scales it",
            "add one whose scaleTargetRef names it, unless its count is meant to be fixed");
      }
    }
  }
  if (pools.all().empty()) {
    checkup.warn("pools", "there is no HorizontalRunnerAutoscaler",
                 "create one, as in deploy/examples/pools.yaml, or check --watch-namespace");
  }
  checkup.pass(fmt::format("all {} are set up correctly", pools.all().size()));
}

void check_cutover(Manager& manager, const Cluster& cluster, const Pools& pools,
                   BudgetSelection& budgets, Checkup& checkup) {
  checkup.begin("arc");
  const Settings& settings = manager.settings();
  const Timestamp now = manager.loop().timestamp();
  const std::string presence = arc_presence(manager, checkup);
  const auto& states = pools.all();
  block_until(
      manager.loop(),
      [&] {
        return std::ranges::all_of(states, [&](const auto& item) {
          return budgets.choose(item.first.ns, item.second.hra->labels).known;
        });
      },
      read_limit);

  std::vector<Forecast> forecasts;
  std::map<k8s::ObjectKey, std::vector<std::size_t>> by_budget;
  for (const auto& [key, state] : states) {
    const Hra& hra = *state.hra;
    const auto chosen = budgets.choose(key.ns, hra.labels).budgets;
    if (!presence.empty()) {
      name_inert_features(hra, chosen, presence, checkup);
    }
    if (const auto target = cluster.target_of(hra); state.drives_target) {
      // As in the service, the count that is found stands in for a poll.
      const int pull = hra.metrics.empty() ? 0 : implied_pull_demand(hra, *target, state.zone, now);
      for (const k8s::ObjectKey& budget : chosen) {
        by_budget[budget].push_back(forecasts.size());
      }
      forecasts.push_back({&state,
                           target,
                           {state.zone, {pull, "the count that was found"}, state.spares},
                           settings.default_scale_down_delay,
                           now});
    }
  }
  checkup.pass(presence.empty() ? "its manager is not seen, so this service sets the replicas"
                                : presence + "; no pool uses what is inert beside it");

  checkup.begin("pools");
  // A pool of another kind may belong to one.
  const bool sees_all_pools =
      settings.namespaces.is_all() && manager.pools().size() == states.size();
  std::vector<Cap> caps;
  for (const k8s::ObjectKey& budget : budgets.store().keys()) {
    caps.push_back({budget.name, budgets.store().find(budget)->concurrent, by_budget[budget]});
    if (caps.back().claims.empty() && sees_all_pools) {
      checkup.warn("RunnerBudget " + budget.str(), "no pool belongs to it",
                   "compare its selector with the HRAs' own labels");
    }
  }

  checkup.begin("cutover");
  apply_budgets(caps, forecasts);
  for (const Forecast& pool : forecasts) {
    compare(pool, checkup);
  }
  checkup.pass("every pool has the count that this service would give it");
}

}  // namespace autoscaler::scaling::hra
