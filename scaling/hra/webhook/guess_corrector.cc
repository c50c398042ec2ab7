#include "scaling/hra/webhook/guess_corrector.h"

#include <algorithm>
#include <set>

#include "common/async/backoff.h"

namespace autoscaler::scaling::hra {
namespace {

// When this many of an owner's repositories fail in one round, the rest would too.
constexpr std::size_t max_failing_repositories = 2;

}  // namespace

GuessCorrector::GuessCorrector(Loop& loop, const Pools& pools, JobRouter& router,
                               LedgerWriter& ledger, Reserver& reserver, UnplacedJobs& unplaced)
    : loop_(loop),
      pools_(pools),
      router_(router),
      ledger_(ledger),
      reserver_(reserver),
      unplaced_(unplaced) {}

void GuessCorrector::add(github::Job job) {
  if (jobs_.empty()) {
    loop_.spawn(run());
  }
  const github::JobId id = job.id;
  jobs_.emplace(id, std::move(job));
}

Task<> GuessCorrector::run() {
  // A missing permission fails for good, and each try spends the rate limit.
  Backoff pause(2s, 30s);
  while (!jobs_.empty()) {
    co_await loop_.sleep(pause.next());
    std::map<github::Owner, std::set<github::RepositoryName>> failing;
    for (auto it = jobs_.begin(); it != jobs_.end();) {
      const github::Repository repository = it->second.repository;
      auto& failed = failing[repository.owner];
      bool settled = !still_guessed(it->second);
      if (!settled && failed.size() < max_failing_repositories) {
        settled = co_await correct(it->second);
      }
      if (!settled) {
        failed.insert(repository.name);
      }
      it = settled ? jobs_.erase(it) : std::next(it);
    }
  }
}

std::optional<Pools::Held> GuessCorrector::still_guessed(const github::Job& job) const {
  const auto held = pools_.find_held(job);
  return held && held->record->guessed ? held : std::nullopt;
}

Task<bool> GuessCorrector::correct(github::Job job) {
  const Routing routing = co_await router_.find(job, github::Urgency::replay);
  const bool unanswered =
      routing.guessed || co_await overflowed_on_guess(job, routing.route.winner);
  const auto held = still_guessed(job);
  if (!held || unanswered) {
    co_return !held;
  }
  const k8s::ObjectKey current = held->state->hra->key;
  const PoolPtr& winner = routing.route.winner;
  const PoolPtr& pool = held->state->pool;
  if (winner && winner->key != current) {
    loop_.spawn(move(job, routing, move_of(*held->entry, Change::Kind::reserve), current));
  } else if (pool && !group_admits(*pool, job, routing.visibility)) {
    unplaced_.add(job, held->record->queued_at, pools_.index());
    ledger_.submit(current, {.kind = Change::Kind::drop_guess, .job = job.id});
    ledger_.journal().corrected("released", job.display_name(), current,
                                "GitHub has answered: " + routing.route.reason);
  } else {
    ledger_.submit(current, {.kind = Change::Kind::confirm_guess, .job = job.id});
  }
  co_return true;
}

// The winner may be certain while the pool that the job overflowed into is not.
Task<bool> GuessCorrector::overflowed_on_guess(github::Job job, PoolPtr winner) {
  const auto held = still_guessed(job);
  const PoolPtr pool = held ? held->state->pool : nullptr;
  if (!winner || !pool || !pool->accepts_overflow || pool->key == winner->key) {
    co_return false;
  }
  co_return std::ranges::any_of(
      co_await router_.find_overflow(job, winner, github::Urgency::replay),
      [&](const Routing& next) { return next.guessed && next.route.winner->key == pool->key; });
}

// If the winner is full, the job may overflow, even into the pool that it is in.
Task<> GuessCorrector::move(github::Job job, Routing routing, Change change, k8s::ObjectKey from) {
  const auto stored = co_await reserver_.reserve(job, std::move(routing), std::move(change),
                                                 github::Urgency::replay);
  if (stored && stored->routing.route.winner->key != from && stored->effect != Effect::no_room) {
    const Route& route = stored->routing.route;
    ledger_.journal().corrected(
        "moved", job.display_name(), route.winner->key,
        fmt::format("GitHub has answered, and {} was a wrong guess; {}", from.str(), route.reason));
  }
  if (still_guessed(job)) {
    add(std::move(job));
  }
}

}  // namespace autoscaler::scaling::hra
