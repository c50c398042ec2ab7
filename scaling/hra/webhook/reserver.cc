#include "scaling/hra/webhook/reserver.h"

namespace autoscaler::scaling::hra {

Task<std::optional<Reserver::Stored>> Reserver::reserve(github::Job job, Routing routing,
                                                        Change change, github::Urgency urgency) {
  const PoolPtr winner = routing.route.winner;
  const auto known = pools_.jobs().copies(job.id);
  change.needs_room =
      !overflow_candidates(job, router_.shortlist(job)->pools, routing.visibility, *winner).empty();
  std::optional<Stored> stored;
  if (!winner->is_stalled || !change.needs_room) {
    stored = co_await store(routing, change);
    if (!stored || stored->effect != Effect::full) {
      co_return stored;
    }
  }

  // The winner's backlog is better than a pool that cannot be written.
  change.may_give_up = true;
  for (Routing& next : co_await router_.find_overflow(job, winner, urgency)) {
    if (pools_.jobs().copies(job.id) != known) {
      co_return std::nullopt;
    }
    if (!ledger_.problem(next.route.winner->key).empty()) {
      continue;
    }
    next.guessed = next.guessed || routing.guessed;
    stored = co_await store(std::move(next), change);
    if (stored && stored->effect != Effect::full && stored->effect != Effect::no_room) {
      stats_.overflows += adds_job(stored->effect) ? 1U : 0U;
      co_return stored;
    }
  }
  if (pools_.jobs().copies(job.id) != known) {
    co_return std::nullopt;
  }
  change.needs_room = change.may_give_up = false;
  routing.route.reason += "; no pool that accepts overflow has room";
  co_return co_await store(std::move(routing), std::move(change));
}

Task<std::optional<Reserver::Stored>> Reserver::store(Routing routing, Change change) {
  change.guessed = routing.guessed;
  const auto effect = co_await ledger_.submit(routing.route.winner->key, std::move(change)).get();
  co_return effect ? std::optional(Stored{std::move(routing), *effect}) : std::nullopt;
}

}  // namespace autoscaler::scaling::hra
