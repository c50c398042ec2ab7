#include "scaling/dispatcher.h"

#include <set>

namespace autoscaler::scaling {
namespace {

using github::JobAction;

// Someone may have just shared a group with the repository, and be waiting for this very job.
constexpr Duration refusal_max_age = 5s;

// `routed_because` explains the choice of pool, for the effects that follow from one.
Decision decision_for(Effect effect, const k8s::ObjectKey& pool,
                      const std::string& routed_because) {
  switch (effect) {
    case Effect::reserved:
      return {Outcome::reserved, pool, routed_because};
    case Effect::backlogged:
      return {Outcome::reserved, pool, routed_because + "; it is at maxReplicas, so the job waits"};
    case Effect::already_held:
      return {Outcome::repeated, pool, "the job already has a reservation"};
    case Effect::already_running:
      return {Outcome::repeated, pool, "the job is already running"};
    case Effect::already_finished:
      return {Outcome::repeated, pool, "the job has already finished"};
    case Effect::released:
      return {Outcome::released, pool, "the job has finished"};
    case Effect::remembered:
      return {Outcome::remembered, pool,
              "the job had no reservation; should its queued event come late, it will get none"};
    case Effect::not_held:
      return {Outcome::ignored, pool, "the job had no reservation"};
    case Effect::no_room:
      break;
  }
  return {Outcome::unavailable, pool, "the HRA holds as many reservations as Kubernetes can store"};
}

}  // namespace

Dispatcher::Dispatcher(Loop& loop, Cluster& cluster, Pools& pools, LedgerWriter& ledger,
                       github::VisibilityCache* visibility, const Settings& settings, Stats& stats)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      ledger_(ledger),
      visibility_(visibility),
      settings_(settings),
      stats_(stats) {}

Task<Decision> Dispatcher::dispatch(github::DeliveryId delivery, github::JobEvent event) {
  if (!event.job.enterprise) {
    event.job.enterprise = settings_.enterprise;
  }
  Decision decision;
  if (event.action == JobAction::waiting) {
    // It can arrive after the approval's `queued`, so it must not release.
    decision.reason = "the job waits for approval, which changes no reservation";
  } else if (event.action != JobAction::queued && event.action != JobAction::completed) {
    decision.reason =
        fmt::format("the action \"{}\" changes no reservation", printable(event.action_name, 40));
  } else if (in_hand_ >= settings_.max_waiting_deliveries) {
    decision = {
        .outcome = Outcome::unavailable,
        .reason = fmt::format("overloaded: {} deliveries are waiting to be stored", in_hand_)};
  } else {
    const Future<Decision> decided(loop_);
    ++in_hand_;
    loop_.spawn(work_on(delivery, event, decided));
    if (auto in_time = co_await decided.get_until(loop_.now() + deadline)) {
      co_return std::move(*in_time);
    }
    decision = overdue(event.job);
  }
  log_decision(delivery, event.action_name, event.job, decision);
  co_return decision;
}

Task<> Dispatcher::work_on(github::DeliveryId delivery, github::JobEvent event,
                           Future<Decision> decided) {
  co_await pools_.ready().wait();
  std::optional<Decision> decision;
  while (!decision) {
    decision = co_await (event.action == JobAction::queued ? on_queued(event.job)
                                                           : on_completed(event.job));
  }
  log_decision(delivery, event.action_name, event.job, *decision);
  decided.set(std::move(*decision));
  --in_hand_;
}

Task<std::optional<Decision>> Dispatcher::on_queued(github::Job job) {
  // A job never returns to the queue, so these answers are right however stale the cache is.
  const auto copies = pools_.jobs().copies(job.id);
  if (!copies.empty() && copies.front().standing != Standing::queued) {
    const bool finished = copies.front().standing == Standing::finished;
    co_return decision_for(finished ? Effect::already_finished : Effect::already_running,
                           copies.front().pool, "");
  }

  Change change{.kind = Change::Kind::reserve, .job = job.id, .name = job.display_name()};
  std::optional<k8s::ObjectKey> pool = home_of(job.id);
  std::string reason = "the job was already assigned to it";
  if (!pool) {
    Routing routing = co_await find_route(job);
    if (home_of(job.id)) {
      co_return std::nullopt;  // Another event of this job came while we asked GitHub.
    }
    if (!routing.route.winner) {
      co_return Decision{.outcome = Outcome::unmatched,
                         .reason = std::move(routing.route.reason),
                         .refusals = nearest_refusals(job, pools_.index(), routing.groups.get())};
    }
    pool = routing.route.winner->key;
    reason = std::move(routing.route.reason);
    change.guessed = routing.guessed;
    stats_.visibility_guesses += routing.guessed ? 1 : 0;
  }
  const auto effect = co_await ledger_.submit(*pool, std::move(change)).get();
  co_return effect ? std::optional(decision_for(*effect, *pool, reason)) : std::nullopt;
}

Task<std::optional<Decision>> Dispatcher::on_completed(github::Job job) {
  const auto pending = ledger_.pending_pools(job.id);
  const auto copies = pools_.jobs().copies(job.id);
  std::set<k8s::ObjectKey> holders(pending.begin(), pending.end());
  for (const JobCopy& copy : copies) {
    if (copy.standing != Standing::finished) {
      holders.insert(copy.pool);
    }
  }
  if (holders.empty() && !copies.empty()) {
    co_return decision_for(Effect::already_finished, copies.front().pool, "");
  }
  if (holders.empty()) {
    // If a stale cache hides a copy, it loses to this record as soon as anyone sees both.
    const PoolPtr keeper = keeper_of(job, pools_.index().matching(job));
    if (!keeper) {
      co_return Decision{.reason = "no pool holds the job or has the labels " +
                                   format_labels(job.labels)};
    }
    holders.insert(keeper->key);
  }

  std::vector<std::pair<k8s::ObjectKey, LedgerWriter::Stored>> writes;
  writes.reserve(holders.size());
  for (const k8s::ObjectKey& pool : holders) {
    writes.emplace_back(pool, ledger_.submit(pool, {.kind = Change::Kind::finish, .job = job.id}));
  }
  std::optional<Decision> decision;
  for (const auto& [pool, stored] : writes) {
    const auto effect = co_await stored.get();
    if (effect && (!decision || effect == Effect::released)) {
      decision = decision_for(*effect, pool, "");
    }
  }
  co_return decision;
}

Task<Dispatcher::Routing> Dispatcher::find_route(github::Job job) {
  const auto matches = pools_.index().matching(job);
  if (visibility_ == nullptr || !depends_on_groups(job, matches)) {
    co_return Routing{.route = route(job, matches, nullptr)};
  }
  auto answer = co_await visibility_->groups_for(job.repository, settings_.group_cache_ttl);
  // Pools may have changed during each wait.
  const auto route_now = [&] {
    return route(job, pools_.index().matching(job), answer.groups.get());
  };
  Route found = route_now();
  if (!found.winner && answer.problem.empty()) {
    answer = co_await visibility_->groups_for(job.repository, refusal_max_age);
    found = route_now();
  }
  if (!answer.problem.empty()) {
    found.reason += fmt::format(
        " ({}: {})", answer.groups ? "by an older answer" : "every group counted as visible",
        answer.problem);
  }
  co_return Routing{std::move(found), answer.groups, answer.groups == nullptr};
}

std::optional<k8s::ObjectKey> Dispatcher::home_of(github::JobId job) const {
  if (const auto copies = pools_.jobs().copies(job); !copies.empty()) {
    return copies.front().pool;
  }
  const auto pending = ledger_.pending_pools(job);
  return pending.empty() ? std::nullopt : std::optional(pending.front());
}

Decision Dispatcher::overdue(const github::Job& job) const {
  Decision decision{.outcome = Outcome::unavailable};
  std::string cause;
  if (!pools_.ready().is_set()) {
    cause = cluster_.why_not_synced();
  } else if (const auto pending = ledger_.pending_pools(job.id); !pending.empty()) {
    decision.pool = pending.front();
    cause = ledger_.problem(pending.front());
  }
  decision.reason = fmt::format("not stored within {} s, and still being tried: {}", deadline / 1s,
                                cause.empty() ? "the API server is slow" : cause);
  return decision;
}

}  // namespace autoscaler::scaling
