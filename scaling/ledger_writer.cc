#include "scaling/ledger_writer.h"

#include <algorithm>

#include "common/log.h"
#include "scaling/ledger_format.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

constexpr std::size_t max_concurrent_writes = 64;

// Every replica does the upkeep. With jitter one of them writes, and the rest find it done.
constexpr Duration upkeep_jitter = 1s;

}  // namespace

LedgerWriter::LedgerWriter(Loop& loop, Cluster& cluster, Pools& pools, Stats& stats)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      stats_(stats),
      queue_(loop, "write reservations", max_concurrent_writes,
             [this](k8s::ObjectKey key) { return step(std::move(key)); }) {
  pools.observe([this](const k8s::ObjectKey& key) { queue_.add(key); });
}

LedgerWriter::Stored LedgerWriter::submit(const k8s::ObjectKey& pool, Change change) {
  Stored stored(loop_);
  pending_jobs_.emplace(change.job, pool);
  pending_[pool].push_back({std::move(change), stored});
  queue_.add(pool);
  return stored;
}

std::vector<k8s::ObjectKey> LedgerWriter::pending_pools(github::JobId job) const {
  std::vector<k8s::ObjectKey> pools;
  for (auto [it, last] = pending_jobs_.equal_range(job); it != last; ++it) {
    pools.push_back(it->second);
  }
  return pools;
}

Task<WorkQueue::Outcome> LedgerWriter::step(k8s::ObjectKey key) {
  auto& hras = cluster_.hras();
  co_await hras.wait_for_turn(key);
  const PoolState* state = pools_.find(key);
  if (state == nullptr) {
    while (has_pending(key)) {
      settle_oldest(key, std::nullopt);
    }
    co_return WorkQueue::Done{};
  }

  std::vector<Change> changes = pending_changes(key);
  const std::size_t submitted = changes.size();
  for (const github::JobId job : pools_.jobs().losers(key, state->ledger)) {
    changes.push_back({.kind = Change::Kind::withdraw, .job = job});
  }
  const LedgerPolicy policy{state->hra->max_replicas, trigger_duration(*state->hra)};
  const auto update = update_ledger(state->ledger, changes, policy, to_timestamp(loop_.wall_now()));

  if (update.ledger != state->ledger) {
    const auto written = co_await hras.patch(key, ledger_patch(*state->hra, update.ledger));
    if (!stats_.count(written, &Stats::ledger_writes)) {
      co_return written.error();
    }
  } else if (submitted > 0) {
    // "Nothing to store" is only as true as the cache, so look before answering.
    const k8s::ResourceVersion version = state->hra->version;
    if (const auto read = co_await hras.refresh(key); !read) {
      co_return read.error();
    }
    if (const auto hra = hras.find(key); !hra || hra->version != version) {
      co_return WorkQueue::Later{};
    }
  }

  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (i < submitted) {
      settle_oldest(key, update.effects[i]);
    } else if (update.effects[i] == Effect::released) {
      log_withdrawal(key, changes[i]);
    }
  }
  if (const auto next = next_upkeep(update.ledger)) {
    co_return WorkQueue::Later{*next - loop_.wall_now() + loop_.jitter(upkeep_jitter)};
  }
  co_return WorkQueue::Done{};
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
  queue.front().stored.set(effect);
  const auto [first, last] = pending_jobs_.equal_range(queue.front().change.job);
  pending_jobs_.erase(
      std::find_if(first, last, [&](const auto& item) { return item.second == key; }));
  queue.pop_front();
  if (queue.empty()) {
    pending_.erase(key);
  }
}

void LedgerWriter::log_withdrawal(const k8s::ObjectKey& key, const Change& change) const {
  const auto copies = pools_.jobs().copies(change.job);
  log::info("withdrawn",
            {{"job", std::to_string(change.job.value())},
             {"pool", key.str()},
             {"reason", fmt::format("the copy in {} prevails",
                                    copies.empty() ? "another pool" : copies.front().pool.str())}});
}

}  // namespace autoscaler::scaling
