#include "scaling/hra/pools.h"

#include <algorithm>

#include "common/log.h"
#include "scaling/hra/ledger_format.h"
#include "scaling/hra/rules/replicas.h"
#include "scaling/rules/arc.h"
#include "scaling/rules/schedule.h"
#include "scaling/spares/experience_format.h"

namespace autoscaler::scaling::hra {
namespace {

void log_new_problems(const PoolState& state, const std::vector<std::string>& logged) {
  for (const std::string& problem : state.reported_problems) {
    if (std::ranges::count(logged, problem) == 0) {
      log::warn("pool needs attention", {{"pool", state.hra->key.str()}, {"reason", problem}});
    }
  }
  if (state.reported_problems.empty() && !logged.empty()) {
    log::info("pool is healthy", {{"pool", state.hra->key.str()}});
  }
}

// Whether at most its jobs and its status have changed.
bool is_set_up_alike(const Hra& before, const Hra& after) {
  const auto alike = [](const auto& a, const auto& b) {
    return a.first == b.first && (a.first == ledger_annotation || a.second == b.second);
  };
  return before.uid == after.uid && before.deleting == after.deleting &&
         static_cast<const HraSetup&>(before) == after &&
         std::ranges::equal(before.annotations, after.annotations, alike);
}

}  // namespace

github::Job PoolState::job_of(
    const Ledger::Entry& entry,
    const std::optional<github::EnterpriseSlug>& default_enterprise) const {
  const std::string& name = entry.reservation.name;
  const auto slash = name.find('/');
  const github::Owner owner(name.substr(0, slash));
  const auto* enterprise = pool ? std::get_if<github::EnterpriseSlug>(&pool->scope) : nullptr;
  // If the owner is a user, no pool has it as its organization.
  return {.id = entry.job ? entry.job->id : github::JobId(),
          .repository = {owner, github::RepositoryName(
                                    name.substr(slash + 1, name.rfind('#') - slash - 1))},
          .organization = owner,
          .enterprise = enterprise != nullptr ? *enterprise : default_enterprise};
}

Pools::Pools(Loop& loop, Cluster& cluster, const Settings& settings,
             const k8s::TerminatingNamespaces& terminating, Spares& spares)
    : loop_(loop),
      cluster_(cluster),
      settings_(settings),
      terminating_(terminating),
      spares_(spares),
      ready_(loop) {
  spares.changed.subscribe([this](const PoolId& pool) {
    if (pool.kind == hra_resource.kind) {
      states_.at(pool.key).spares = spares_.count_for(pool);
      notify(pool.key);
    }
  });
  cluster.hras().changed.subscribe(std::bind_front(&Pools::on_hra_change, this));
  cluster.targets().changed.subscribe(std::bind_front(&Pools::reassess_claimants, this));
}

std::vector<k8s::ObjectKey> Pools::keys() const {
  return ready_.is_set() ? cluster_.hras().keys() : std::vector<k8s::ObjectKey>();
}

std::optional<Load> Pools::load_on(const TargetRef& target) const {
  const PoolState* state = owner_of(target);
  if (state == nullptr || !state->drives_target) {
    return std::nullopt;
  }
  Load load = load_of(*state->hra, state->ledger, state->zone, state->spares, loop_.timestamp());
  load.replicas = state->replicas;
  load.is_scaled_here = settings_.runs(arc::autoscaler_controller);
  return load;
}

bool Pools::drives(const TargetRef& target) const {
  const PoolState* state = owner_of(target);
  return state != nullptr && state->drives_target;
}

const k8s::Labels* Pools::labels_over(const TargetRef& target) const {
  const PoolState* state = owner_of(target);
  return state != nullptr ? &state->hra->labels : nullptr;
}

std::optional<RunningJob> Pools::job_on(const TargetRef& target,
                                        const github::RunnerName& runner) const {
  const PoolState* state = owner_of(target);
  if (state == nullptr || runner.empty()) {
    return std::nullopt;
  }
  for (const Ledger::Entry& entry : state->ledger.entries) {
    if (entry.job && entry.job->runner == runner) {
      return RunningJob{entry.job->id, entry.reservation.name};
    }
  }
  return std::nullopt;
}

bool Pools::has_finished(const k8s::Namespace& ns, github::JobId job) const {
  return std::ranges::any_of(jobs_.copies(job), [&](const JobCopy& copy) {
    return copy.standing == Standing::finished && copy.pool.ns == ns;
  });
}

void Pools::settle(const k8s::ObjectKey& pool, std::optional<int> replicas) {
  if (const auto state = states_.find(pool);
      state != states_.end() && std::exchange(state->second.replicas, replicas) != replicas) {
    cluster_.targets().load_changed.emit(state->second.hra->target);
  }
}

bool Pools::has_newer_ledger(const k8s::ObjectKey& pool) const {
  const PoolState* state = find(pool);
  return state != nullptr && state->ledger.list_only;
}

const PoolState* Pools::find(const k8s::ObjectKey& key) const {
  const auto found = states_.find(key);
  return found != states_.end() ? &found->second : nullptr;
}

std::optional<Pools::Held> Pools::find_held(github::JobId job) const {
  const auto copies = jobs_.copies(job);
  return copies.empty() ? std::nullopt : held_in(copies.front().pool, job);
}

std::optional<Pools::Held> Pools::find_held(const github::Job& job) const {
  const auto found = copies(job);
  return found.empty() ? std::nullopt : held_in(found.front().pool, job.id);
}

std::vector<JobCopy> Pools::copies(const github::Job& job) const {
  auto found = jobs_.copies(job.id);
  std::erase_if(found, [&](const JobCopy& copy) { return !may_serve(copy.pool, job); });
  return found;
}

bool Pools::may_serve(const k8s::ObjectKey& pool, const github::Job& job) const {
  const PoolState* state = find(pool);
  return state != nullptr && state->pool && state->pool->may_serve(job);
}

std::optional<Pools::Held> Pools::held_in(const k8s::ObjectKey& pool, github::JobId job) const {
  const PoolState* state = find(pool);
  const Ledger::Entry* entry = state != nullptr ? state->ledger.find(job) : nullptr;
  return entry != nullptr && entry->job ? std::optional(Held{state, entry, &*entry->job})
                                        : std::nullopt;
}

bool Pools::knows(const k8s::ObjectKey& pool, github::JobId job) const {
  return std::ranges::count(jobs_.copies(job), pool, &JobCopy::pool) > 0;
}

Task<> Pools::watch() {
  co_await cluster_.watch();
  ready_.set();
  for (const auto& [key, state] : states_) {
    log_new_problems(state, {});
    notify(key);
  }
}

void Pools::on_hra_change(const k8s::ObjectKey& key) {
  PoolState& state = states_[key];
  const auto after = cluster_.hras().find(key);
  if (state.hra && (!after || after->uid != state.hra->uid)) {
    abandons_jobs.emit(state);
  }
  const auto before = std::exchange(state.hra, after);

  StoredLedger stored = after ? read_ledger(*after) : StoredLedger();
  // Most changes are our own writes, which leave the pool and its problems as they are.
  const bool is_routine = before && after && is_set_up_alike(*before, *after) &&
                          stored.problem == state.ledger_problem &&
                          is_full(stored.ledger) == is_full(state.ledger);
  const auto losing = jobs_.update(key, state.ledger, stored.ledger);
  state.ledger = std::move(stored.ledger);
  state.ledger_problem = std::move(stored.problem);

  if (!after) {
    set_pool(state, std::nullopt);
    states_.erase(key);
    spares_.put(id_of(key), std::nullopt);
    awaiting_target_.erase(key);
    notify(key);
  }
  if (before && (!after || after->target != before->target)) {
    claimants_[before->target].erase(key);
    reassess_claimants(before->target);
    if (claimants_[before->target].empty()) {
      claimants_.erase(before->target);
      cluster_.targets().load_changed.emit(before->target);
    }
  }
  if (is_routine) {
    notify(key);
  } else if (after) {
    if (before && after->target != before->target) {
      state.target = nullptr;
      state.replicas.reset();
    }
    claimants_[after->target].insert(key);
    reassess_claimants(after->target);
  }
  for (const k8s::ObjectKey& loser : losing) {
    notify(loser);
  }
}

const PoolState* Pools::owner_of(const TargetRef& target) const {
  const auto found = claimants_.find(target);
  if (found == claimants_.end() || found->second.empty()) {
    return nullptr;
  }
  return find(*std::ranges::min_element(
      found->second, has_prior_claim,
      [this](const k8s::ObjectKey& key) -> const Hra& { return *states_.at(key).hra; }));
}

// Pools are indexed as the first lists come in, while the API server is what we wait for. Their
// problems are logged only afterwards: a missing target may be on the next page.
void Pools::reassess_claimants(const TargetRef& target) {
  const PoolState* owner = owner_of(target);
  if (owner == nullptr) {
    return;
  }
  const auto object = cluster_.targets().find(target);
  for (const k8s::ObjectKey& key : claimants_.at(target)) {
    PoolState& state = states_.at(key);
    follow_target(state);
    Assessment assessment = object || !state.target
                                ? assess(*state.hra, object.get(), owner->hra->key,
                                         settings_.common_labels, settings_.tenancy)
                                : assess_without_target(*state.hra, *state.target, owner->hra->key,
                                                        settings_.common_labels, settings_.tenancy);
    state.drives_target = assessment.drives_target;
    state.duration = trigger_duration(*state.hra);
    set_pool(state, std::move(assessment.pool));
    read_schedules(state, assessment.problems);
    follow_tuning(state, assessment.problems);
    if (!state.ledger_problem.empty()) {
      assessment.problems.push_back(state.ledger_problem);
    }
    if (is_full(state.ledger)) {
      assessment.problems.emplace_back(full_ledger_problem);
    }
    const auto logged = std::exchange(state.reported_problems, std::move(assessment.problems));
    if (ready_.is_set()) {
      if (!terminating_.has(key.ns)) {
        log_new_problems(state, logged);
      }
      notify(key);
    }
  }
}

// `kubectl replace --force` deletes a target before it makes the new one, and GitHub sends no job
// twice.
void Pools::follow_target(PoolState& state) {
  constexpr Duration patience = 1min;
  const k8s::ObjectKey key = state.hra->key;
  if (auto target = cluster_.target_of(*state.hra)) {
    state.unheeded_since = target->count_is_heeded
                               ? std::nullopt
                               : std::optional(state.unheeded_since.value_or(loop_.now()));
    state.target = std::move(target);
    awaiting_target_.erase(key);
  } else if (!state.target) {
    awaiting_target_.erase(key);
  } else if (auto& timer = awaiting_target_[key]; !timer) {
    timer = loop_.clock().call_at(loop_.now() + patience, [this, key] {
      PoolState& waiting = states_.at(key);
      waiting.target = nullptr;
      reassess_claimants(TargetRef(waiting.hra->target));
    });
  }
}

void Pools::set_pool(PoolState& state, std::optional<Pool> pool) {
  // Most changes are to the ledger or the replicas, and leave routing as it is.
  if (state.pool && pool == *state.pool) {
    return;
  }
  if (state.hra && state.pool &&
      (!pool || pool->scope != state.pool->scope ||
       pool->scope_forbidden != state.pool->scope_forbidden)) {
    abandons_jobs.emit(state);
  }
  if (const PoolPtr old = std::exchange(state.pool, nullptr)) {
    index_.remove(*old);
  }
  if (pool) {
    state.pool = std::make_shared<const Pool>(std::move(*pool));
    index_.add(state.pool);
  }
}

void Pools::read_schedules(PoolState& state, std::vector<std::string>& problems) const {
  state.zone = settings_.time_zone;
  if (const auto name = state.hra->annotation("time-zone")) {
    if (const auto zone = TimeZone::load(trim(*name))) {
      state.zone = *zone;
    } else {
      problems.push_back(
          fmt::format("{}time-zone is ignored: {}", k8s::annotation_prefix, zone.error().message));
    }
  }
  std::ranges::move(schedule_problems(state.hra->schedules, state.zone),
                    std::back_inserter(problems));
}

void Pools::follow_tuning(PoolState& state, std::vector<std::string>& problems) {
  const Hra& hra = *state.hra;
  state.tuning = read_tuning(hra.annotations, problems);
  if (state.tuning.start_at_once && !hra.job_trigger) {
    state.tuning.start_at_once.reset();
    problems.push_back(
        fmt::format("{}start-at-once is ignored: only a workflowJob trigger tells when jobs come",
                    k8s::annotation_prefix));
  }
  spares_.put(id_of(hra.key), Spares::Pool{hra_resource, hra.uid, hra.target, state.tuning,
                                           hra.annotation(experience_annotation).value_or(""),
                                           settings_.runs(arc::autoscaler_controller)});
  state.spares = spares_.count_for(id_of(hra.key));
}

void Pools::notify(const k8s::ObjectKey& key) const {
  if (ready_.is_set()) {
    changed.emit(key);
  }
}

}  // namespace autoscaler::scaling::hra
