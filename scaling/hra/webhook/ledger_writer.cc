#include "scaling/hra/webhook/ledger_writer.h"

#include <algorithm>
#include <set>

#include "scaling/hra/ledger_format.h"

namespace autoscaler::scaling::hra {
namespace {

constexpr std::size_t max_concurrent_writes = 64;

// Every replica does the upkeep. With jitter one of them writes, and the rest find it done.
constexpr Duration upkeep_jitter = 1s;

}  // namespace

LedgerWriter::LedgerWriter(Loop& loop, Cluster& cluster, Pools& pools, const JobFinder& finder,
                           Duration max_job_duration, Journal& journal, WriteCounts& writes)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      finder_(finder),
      max_job_duration_(max_job_duration),
      journal_(journal),
      writes_(writes),
      controller_(loop, {"write reservations", max_concurrent_writes},
                  std::bind_front(&LedgerWriter::step, this)) {
  controller_.watches(pools.changed);
}

LedgerWriter::Stored LedgerWriter::submit(const k8s::ObjectKey& pool, Change change) {
  Stored stored(loop_);
  pending_jobs_.emplace(change.job, Destination{pool, change.needs_room});
  pending_[pool].push_back({std::move(change), stored});
  controller_.add(pool);
  return stored;
}

std::vector<k8s::ObjectKey> LedgerWriter::pending_pools(github::JobId job) const {
  std::vector<k8s::ObjectKey> pools;
  for (auto [it, last] = pending_jobs_.equal_range(job); it != last; ++it) {
    pools.push_back(it->second.pool);
  }
  return pools;
}

std::optional<k8s::ObjectKey> LedgerWriter::pending_home(const github::Job& job) const {
  for (auto [it, last] = pending_jobs_.equal_range(job.id); it != last; ++it) {
    if (!it->second.needs_room && pools_.may_serve(it->second.pool, job)) {
      return it->second.pool;
    }
  }
  return std::nullopt;
}

Task<k8s::StepResult> LedgerWriter::step(k8s::ObjectKey key) {
  if (const Duration pause = pacers_[key].wait(loop_.now()); pause > Duration::zero()) {
    co_return k8s::Later{pause};
  }
  auto losers = co_await confirmed_losers(key);
  if (!losers) {
    co_return losers.error();
  }
  co_return co_await store(std::move(key), std::move(*losers));
}

// Returns with the pool's turn to write.
Task<k8s::ApiResult<LedgerWriter::Losers>> LedgerWriter::confirmed_losers(k8s::ObjectKey key) {
  auto& hras = cluster_.hras();
  // A copy that is only in our cache must not cost the job its one real reservation. A finished
  // job stays finished, so that needs no second look.
  const auto suspects = losers_in(key);
  std::set<k8s::ObjectKey> winners;
  for (const auto& [job, winner] : suspects) {
    if (winner.standing != Standing::finished) {
      winners.insert(winner.pool);
    }
  }
  for (const k8s::ObjectKey& winner : winners) {
    if (const auto read = co_await hras.refresh(winner); !read) {
      co_return read.error();
    }
  }
  co_await hras.wait_for_turn(key);
  auto losers = losers_in(key);
  std::erase_if(losers, [&](const auto& loser) { return !suspects.contains(loser.first); });
  co_return losers;
}

LedgerWriter::Losers LedgerWriter::losers_in(const k8s::ObjectKey& key) const {
  Losers losers;
  if (const PoolState* state = pools_.find(key)) {
    for (const github::JobId job : pools_.jobs().losers(key, state->ledger)) {
      if (auto winner = finder_.winner_over(*state, job)) {
        losers.emplace(job, std::move(*winner));
      }
    }
  }
  return losers;
}

Task<k8s::StepResult> LedgerWriter::store(k8s::ObjectKey key, Losers losers) {
  const PoolState* state = pools_.find(key);
  if (state == nullptr) {
    while (has_pending(key)) {
      settle_oldest(key, std::nullopt);
    }
    pacers_.erase(key);
    co_return k8s::Done{};
  }

  // Withdrawals go first, so that they cannot undo a change that brings the job back.
  std::vector<Change> changes;
  std::vector<std::pair<std::string, k8s::ObjectKey>> withdrawn_for;
  for (const auto& [job, winner] : losers) {
    changes.push_back({.kind = Change::Kind::withdraw, .job = job});
    withdrawn_for.emplace_back(state->ledger.find(job)->reservation.name, winner.pool);
  }
  std::ranges::move(pending_changes(key), std::back_inserter(changes));
  const auto update =
      update_ledger(state->ledger, changes, state->policy(max_job_duration_), loop_.timestamp());

  auto& hras = cluster_.hras();
  if (update.ledger != state->ledger) {
    std::string patch = ledger_patch(*state->hra, update.ledger);
    const std::size_t bytes = patch.size();
    const auto written = co_await hras.patch(key, std::move(patch));
    if (!writes_.count(ledger_writes, written)) {
      if (!written.error().conflict()) {
        give_up_optional(key);
      }
      co_return written.error();
    }
    pacers_[key].record(bytes, loop_.now());
  } else if (!changes.empty()) {
    // "Nothing to store" is only as true as the cache, so look before answering.
    const k8s::ResourceVersion version = state->hra->version;
    if (const auto read = co_await hras.refresh(key); !read) {
      co_return read.error();
    }
    if (const auto hra = hras.find(key); !hra || hra->version != version) {
      co_return k8s::Later{};
    }
  }

  report_upkeep(key, update);
  for (const auto& [job, winner] : withdrawn_for) {
    journal().corrected("withdrawn", job, key,
                        fmt::format("what {} knows of the job prevails", winner.str()));
  }
  for (const Effect effect : std::span(update.effects).subspan(losers.size())) {
    settle_oldest(key, effect);
  }
  if (const auto next = next_upkeep(update.ledger)) {
    co_return k8s::Later{*next - loop_.wall_now() + loop_.jitter(upkeep_jitter)};
  }
  co_return k8s::Done{};
}

void LedgerWriter::report_upkeep(const k8s::ObjectKey& key, const LedgerUpdate& update) const {
  const PoolState* state = pools_.find(key);
  for (const Ledger::Entry& entry : update.expired) {
    journal().corrected("expired", entry.reservation.name, key,
                        "nothing was heard of the job before its reservation ran out");
    if (state != nullptr) {
      expired.emit(*state, entry);
    }
  }
  for (const Ledger::Entry& entry : update.promoted) {
    journal().corrected("placed", entry.reservation.name, key,
                        "a place came free, and the job was first in the backlog");
  }
}

std::vector<Change> LedgerWriter::pending_changes(const k8s::ObjectKey& key) const {
  std::vector<Change> changes;
  if (const auto found = pending_.find(key); found != pending_.end()) {
    std::ranges::transform(found->second, std::back_inserter(changes), &Pending::change);
  }
  return changes;
}

void LedgerWriter::settle_oldest(const k8s::ObjectKey& key, std::optional<Effect> effect) {
  auto& queue = pending_.at(key);
  settle(key, queue.front(), effect);
  queue.pop_front();
  if (queue.empty()) {
    pending_.erase(key);
  }
}

void LedgerWriter::give_up_optional(const k8s::ObjectKey& key) {
  auto& queue = pending_[key];
  std::erase_if(queue, [&](const Pending& pending) {
    if (pending.change.may_give_up) {
      settle(key, pending, Effect::full);
    }
    return pending.change.may_give_up;
  });
  if (queue.empty()) {
    pending_.erase(key);
  }
}

void LedgerWriter::settle(const k8s::ObjectKey& key, const Pending& pending,
                          std::optional<Effect> effect) {
  pending.stored.set(effect);
  const auto [first, last] = pending_jobs_.equal_range(pending.change.job);
  pending_jobs_.erase(std::find_if(first, last, [&](const auto& item) {
    return item.second.pool == key && item.second.needs_room == pending.change.needs_room;
  }));
}

}  // namespace autoscaler::scaling::hra
