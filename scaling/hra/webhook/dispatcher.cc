#include "scaling/hra/webhook/dispatcher.h"

#include <algorithm>
#include <set>

namespace autoscaler::scaling::hra {
namespace {

using github::JobAction;

// When this many deliveries wait, one that is stuck behind a known fault is answered after this
// long, so that such deliveries do not take up every connection.
constexpr std::size_t crowd = 100;
constexpr Duration patience_in_crowd = 500ms;

// `reason` explains the change that was asked for, and stands if that is what happened.
Decision decision_for(Effect effect, const k8s::ObjectKey& pool, const std::string& reason = "") {
  switch (effect) {
    case Effect::reserved:
      return {Outcome::reserved, pool, reason};
    case Effect::backlogged:
      return {Outcome::reserved, pool, reason + "; it is at maxReplicas, so the job waits"};
    case Effect::rationed:
      return {Outcome::reserved, pool, reason + "; the job waits for a place in the pool's budget"};
    case Effect::started:
      return {Outcome::started, pool, "the job is running; " + reason};
    case Effect::took_over:
      return {Outcome::started, pool,
              "the job is running, and took over an unnamed reservation; " + reason};
    case Effect::already_held:
      return {Outcome::repeated, pool, "the job already has a reservation"};
    case Effect::already_running:
      return {Outcome::repeated, pool, "the job is already running"};
    case Effect::already_finished:
      return {Outcome::repeated, pool, "the job has already finished"};
    case Effect::released:
      return {Outcome::released, pool, reason};
    case Effect::remembered:
      return {Outcome::remembered, pool, reason + "; it had no reservation, and will get none"};
    case Effect::none:
      return {Outcome::ignored, pool, reason + "; it had no reservation"};
    case Effect::full:  // The Reserver goes on to another pool.
    case Effect::no_room:
      break;
  }
  return {Outcome::unavailable, pool, "the HRA holds as many reservations as Kubernetes can store"};
}

Decision not_ours(const github::Job& job) {
  return {.reason = "no pool holds the job or has the labels " + github::format_labels(job.labels)};
}

std::set<k8s::Namespace> namespaces_of(const std::vector<PoolPtr>& pools,
                                       const std::optional<k8s::ObjectKey>& home) {
  std::set<k8s::Namespace> namespaces;
  for (const PoolPtr& pool : pools) {
    namespaces.insert(pool->key.ns);
  }
  if (home) {
    namespaces.insert(home->ns);
  }
  return namespaces;
}

}  // namespace

Task<Decision> Dispatcher::dispatch(github::DeliveryId delivery, github::JobEvent event) {
  fill_in_enterprise(event.job);
  if (event.action == JobAction::in_progress || event.action == JobAction::completed) {
    parts_.unplaced.strike(event.job, parts_.pools.index());
  }
  Decision decision;
  if (event.action == JobAction::waiting) {
    // It can arrive after the approval's `queued`, so it must not release.
    decision.reason = "the job waits for approval, which changes no reservation";
  } else if (event.action == JobAction::other) {
    decision.reason =
        fmt::format("the action \"{}\" changes no reservation", printable(event.action_name, 40));
  } else if (in_hand_ >= parts_.settings.max_waiting_deliveries) {
    decision = {
        .outcome = Outcome::unavailable,
        .reason = fmt::format("overloaded: {} deliveries are waiting to be stored", in_hand_)};
  } else if (!concerns_us(event)) {
    // Most deliveries end here. Nothing is awaited for them, so they need no deadline.
    decision = event.action == JobAction::queued
                   ? unmatched(event.job, event.queued_at, {.route = route(event.job, {}, {})})
                   : not_ours(event.job);
  } else {
    const Future<Decision> decided(loop_);
    ++in_hand_;
    loop_.spawn(work_on(delivery, event, decided));
    const MonoTime began = loop_.now();
    auto in_time = co_await decided.get_until(began + patience_in_crowd);
    if (!in_time &&
        (in_hand_ < crowd || !parts_.pools.ready().is_set() || obstacle_to(event.job.id).empty())) {
      in_time = co_await decided.get_until(began + deadline);
    }
    if (in_time) {
      co_return std::move(*in_time);
    }
    decision = overdue(event.job);
  }
  parts_.ledger.journal().decided(delivery, event.action_name, event.job, decision);
  co_return decision;
}

bool Dispatcher::concerns_us(const github::JobEvent& event) const {
  const github::Job& job = event.job;
  return !parts_.pools.ready().is_set() || !parts_.cluster.following() ||
         parts_.pools.index().has_match(job) || !parts_.pools.jobs().copies(job.id).empty() ||
         !parts_.ledger.pending_pools(job.id).empty() || parts_.pods.cached_pool(job, event.runner);
}

Decision Dispatcher::unmatched(const github::Job& job, std::optional<Timestamp> queued_at,
                               Routing routing) {
  if (parts_.cluster.following()) {
    parts_.unplaced.add(job, queued_at.value_or(loop_.timestamp()), parts_.pools.index());
  }
  Decision decision{.outcome = Outcome::unmatched,
                    .reason = std::move(routing.route.reason),
                    .refusals = nearest_refusals(job, parts_.pools.index(), routing.visibility)};
  if (const auto barred = std::ranges::find_if(decision.refusals, &Refusal::would_match);
      barred != decision.refusals.end()) {
    decision.reason += fmt::format("; but {} might, if it were usable", barred->pool.str());
  }
  return decision;
}

Task<> Dispatcher::work_on(github::DeliveryId delivery, github::JobEvent event,
                           Future<Decision> decided) {
  co_await parts_.pools.ready().wait();
  co_await parts_.finder.prepare(event.job);
  Attempt decision;
  while (!decision) {
    if (event.action == JobAction::queued) {
      decision = co_await on_queued(event.job, event.queued_at);
      // The watch can bring a pool's deletion before the reply to a write that came first.
      if (decision && decision->outcome != Outcome::unavailable && decision->pool &&
          parts_.pools.find(*decision->pool) == nullptr) {
        decision.reset();
      }
    } else if (event.action == JobAction::in_progress) {
      decision = co_await on_in_progress(event.job, event.runner);
    } else {
      decision = co_await on_completed(event.job, "the job has finished");
    }
  }
  if (decision->pool && parts_.pools.knows(*decision->pool, event.job.id)) {
    parts_.unplaced.remove(event.job.id);
  }
  parts_.ledger.journal().decided(delivery, event.action_name, event.job, *decision);
  if (decision->pool) {
    handled.emit(event, *decision);
  }
  decided.set(std::move(*decision));
  --in_hand_;
}

Task<Dispatcher::Attempt> Dispatcher::on_queued(github::Job job,
                                                std::optional<Timestamp> queued_at) {
  // A job never returns to the queue, so these answers are right however stale the cache is.
  const auto copies = parts_.finder.copies(job);
  if (!copies.empty() && copies.front().standing != Standing::queued) {
    const bool finished = copies.front().standing == Standing::finished;
    co_return decision_for(finished ? Effect::already_finished : Effect::already_running,
                           copies.front().pool);
  }
  Change change{.kind = Change::Kind::reserve,
                .job = job.id,
                .name = job.display_name(),
                .queued_at = queued_at};
  if (const auto home = home_of(job)) {
    co_return co_await store(*home, std::move(change), "the job was already assigned to it");
  }

  Routing routing = co_await parts_.router.find(job);
  if (home_of(job)) {
    co_return std::nullopt;  // Another event of this job came while we asked GitHub.
  }
  if (!routing.route.winner) {
    co_return co_await if_following(unmatched(job, queued_at, std::move(routing)));
  }
  if (auto refusal = refusal_by(routing.route.winner->key)) {
    co_return refusal;
  }
  const auto stored = co_await parts_.reserver.reserve(job, std::move(routing), std::move(change));
  if (!stored) {
    co_return std::nullopt;
  }
  if (stored->routing.guessed && adds_job(stored->effect)) {
    ++parts_.stats.visibility_guesses;
    parts_.guesses.add(std::move(job));
  }
  const Route& route = stored->routing.route;
  co_return decision_for(stored->effect, route.winner->key, route.reason);
}

Task<Dispatcher::Attempt> Dispatcher::on_in_progress(github::Job job, github::RunnerName runner) {
  if (const auto keeper = parts_.finder.finished_in(job)) {
    co_return decision_for(Effect::already_finished, *keeper);
  }
  // A pod in the cache settles it, and then the candidates, which may be many, are not needed.
  Placement placement;
  if (const auto pool = parts_.pods.cached_pool(job, runner)) {
    placement = place_running_job(runner, {Sighting::Kind::in_pool, *pool}, std::nullopt, {});
  } else {
    const auto candidates = candidates_for(job);
    if (candidates.empty() && !home_of(job)) {
      co_return co_await if_following(not_ours(job));
    }
    const Sighting sighting =
        co_await parts_.pods.sight(job, runner, namespaces_of(candidates, home_of(job)));
    placement = place_running_job(runner, sighting, home_of(job), candidates_for(job));
  }
  if (placement.kind == Placement::Kind::elsewhere && parts_.cluster.following()) {
    co_return co_await on_completed(std::move(job), std::move(placement.reason));
  }
  if (placement.kind == Placement::Kind::route) {
    const Route route = (co_await parts_.router.find(job)).route;
    if (home_of(job)) {
      co_return std::nullopt;
    }
    placement.reason += "; " + route.reason;
    if (route.winner) {
      placement.kind = Placement::Kind::hold;
      placement.pool = route.winner->key;
    }
  }
  if (placement.kind != Placement::Kind::hold) {
    co_return co_await if_following({.reason = std::move(placement.reason)});
  }
  co_return co_await start_in(placement.pool, std::move(job),
                              placement.name_is_evidence ? runner : github::RunnerName(),
                              placement.reason);
}

Task<Dispatcher::Attempt> Dispatcher::start_in(k8s::ObjectKey pool, github::Job job,
                                               github::RunnerName runner, std::string reason) {
  const auto home = home_of(job);
  if (home && home != pool && parts_.pools.has_newer_ledger(pool)) {
    reason = fmt::format("it stays, since a newer version keeps the ledger of {}", pool.str());
    pool = *home;
    runner = {};
  }
  Change change{
      .kind = Change::Kind::start, .job = job.id, .name = job.display_name(), .takes_over = !home};
  if (const auto held = home && home != pool ? parts_.pools.held_in(*home, job.id) : std::nullopt) {
    change = move_of(*held->entry, Change::Kind::start);
    reason += ", so it leaves " + held->state->hra->key.str();
  }
  change.runner = std::move(runner);
  auto decision = co_await store(pool, std::move(change), std::move(reason));

  // The move is whole once the old copy is withdrawn, which is that pool's upkeep.
  co_await parts_.finder.prepare(job);
  for (const JobCopy& copy : parts_.finder.copies(job)) {
    if (copy.pool != pool && copy.standing != Standing::finished) {
      co_await parts_.ledger.submit(copy.pool, {.kind = Change::Kind::upkeep}).get();
    }
  }
  co_return decision;
}

Task<Dispatcher::Attempt> Dispatcher::on_completed(github::Job job, std::string reason) {
  const auto pending = parts_.ledger.pending_pools(job.id);
  std::set<k8s::ObjectKey> holders(pending.begin(), pending.end());
  for (const JobCopy& copy : parts_.pools.jobs().copies(job.id)) {
    if (copy.standing != Standing::finished) {
      holders.insert(copy.pool);
    }
  }
  // Any pool releases the job, but one that may serve it must remember it.
  const auto finished = parts_.finder.finished_in(job);
  if (holders.empty() && finished) {
    co_return decision_for(Effect::already_finished, *finished);
  }
  if (!finished && std::ranges::none_of(holders, [&](const k8s::ObjectKey& pool) {
        return parts_.pools.may_serve(pool, job);
      })) {
    // If a stale cache hides a copy, it loses to this record as soon as anyone sees both.
    if (const PoolPtr keeper = keeper_of(job, parts_.router.shortlist(job)->pools)) {
      holders.insert(keeper->key);
    }
  }
  if (holders.empty()) {
    co_return co_await if_following(not_ours(job));
  }
  std::vector<std::pair<k8s::ObjectKey, LedgerWriter::Stored>> writes;
  writes.reserve(holders.size());
  for (const k8s::ObjectKey& pool : holders) {
    if (auto refusal = refusal_by(pool)) {
      co_return refusal;
    }
    writes.emplace_back(pool,
                        parts_.ledger.submit(pool, {.kind = Change::Kind::finish, .job = job.id}));
  }
  Attempt decision;
  for (const auto& [pool, stored] : writes) {
    const auto effect = co_await stored.get();
    if (effect && (!decision || effect == Effect::released)) {
      decision = decision_for(*effect, pool, reason);
    }
  }
  co_return decision;
}

Task<Dispatcher::Attempt> Dispatcher::store(k8s::ObjectKey pool, Change change,
                                            std::string reason) {
  if (auto refusal = refusal_by(pool)) {
    co_return refusal;
  }
  const auto effect = co_await parts_.ledger.submit(pool, std::move(change)).get();
  co_return effect ? Attempt(decision_for(*effect, pool, reason)) : std::nullopt;
}

std::optional<k8s::ObjectKey> Dispatcher::home_of(const github::Job& job) const {
  if (const auto copies = parts_.finder.copies(job); !copies.empty()) {
    return copies.front().pool;
  }
  return parts_.ledger.pending_home(job);
}

std::vector<PoolPtr> Dispatcher::candidates_for(const github::Job& job) const {
  auto pools = parts_.pools.index().matching(job);
  const auto home = home_of(job);
  const PoolState* state = home ? parts_.pools.find(*home) : nullptr;
  if (state != nullptr && state->pool && std::ranges::count(pools, state->pool) == 0) {
    pools.push_back(state->pool);
  }
  return pools;
}

void Dispatcher::fill_in_enterprise(github::Job& job) const {
  if (!job.enterprise) {
    job.enterprise = parts_.settings.enterprise;
  }
}

// For a decision that rests on what the cache lacks. While a watch is broken, the pool or the job
// may exist after all, and a 200 would hide the delivery from recovery.
Task<Dispatcher::Attempt> Dispatcher::if_following(Decision decision) {
  if (parts_.cluster.following()) {
    co_return decision;
  }
  // Most of these are for GitHub's own runners, and must leave room for the jobs that are ours.
  if (in_hand_ > parts_.settings.max_waiting_deliveries / 2) {
    co_return Decision{.outcome = Outcome::unavailable,
                       .reason = "overloaded: " + parts_.cluster.problem()};
  }
  co_await parts_.cluster.await_following();
  co_return std::nullopt;
}

// The last tenth of the room is kept for pools that can be written.
std::optional<Decision> Dispatcher::refusal_by(const k8s::ObjectKey& pool) const {
  if (in_hand_ <= parts_.settings.max_waiting_deliveries / 10 * 9 ||
      parts_.ledger.problem(pool).empty()) {
    return std::nullopt;
  }
  return Decision{Outcome::unavailable, pool,
                  "overloaded: its HRA cannot be written: " + parts_.ledger.problem(pool)};
}

std::string Dispatcher::obstacle_to(github::JobId job) const {
  if (const auto pending = parts_.ledger.pending_pools(job); !pending.empty()) {
    return parts_.ledger.problem(pending.front());
  }
  return parts_.cluster.following() ? "" : parts_.cluster.problem();
}

Decision Dispatcher::overdue(const github::Job& job) const {
  const auto pending = parts_.ledger.pending_pools(job.id);
  const std::string obstacle =
      parts_.pools.ready().is_set() ? obstacle_to(job.id) : parts_.cluster.problem();
  return {.outcome = Outcome::unavailable,
          .pool = pending.empty() ? std::nullopt : std::optional(pending.front()),
          .reason = "not stored in time, and still being tried: " +
                    (obstacle.empty() ? "the API server is slow" : obstacle)};
}

}  // namespace autoscaler::scaling::hra
