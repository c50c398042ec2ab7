#include "runners/lifecycle/leftovers.h"

#include <algorithm>

#include "common/log.h"
#include "common/text.h"
#include "runners/lifecycle/marks_codec.h"

namespace autoscaler::runners {
namespace {

constexpr std::chrono::seconds patience = 1h;
// With more, a pool's annotations would near Kubernetes' 256 KiB. The rest are kept in memory.
constexpr std::size_t max_stored = 250;

k8s::ObjectKey key_of(const Leftover& leftover) {
  return {leftover.registration.ns, k8s::ObjectName(leftover.pod.str())};
}

}  // namespace

Leftovers::Leftovers(Parts parts, IsInUse is_in_use, Remove remove)
    : parts_(parts),
      is_in_use_(std::move(is_in_use)),
      remove_(std::move(remove)),
      queues_(parts.loop, std::bind_front(&Leftovers::step, this)) {}

k8s::Writer::Written Leftovers::add(std::optional<PoolId> pool, Leftover leftover) {
  const auto stored = pool ? parts_.source.find_pool(*pool) : RunnerSource::StoredPool();
  if (stored.object && stored.object->leftovers.size() < max_stored) {
    auto written = co_await parts_.writer.patch(stored.store, stored.object->key,
                                                add_leftover(*stored.object, leftover));
    // A pool that refuses the note for good must not keep the pod.
    if (!written && !written.error().is_refusal()) {
      co_return written;
    }
  }
  follow(pool, leftover);
  co_return Ok{};
}

void Leftovers::adopt(const PoolId& pool) {
  if (const auto object = parts_.source.find_pool(pool).object) {
    for (const Leftover& leftover : object->leftovers) {
      follow(pool, leftover);
    }
  }
}

bool Leftovers::may_be_listed_as(const RunnerPod& pod, std::optional<github::RunnerId> id) const {
  return std::ranges::any_of(entries_, [&](const auto& item) {
    const Leftover& leftover = item.second.leftover;
    return leftover.name == pod.runner_name &&
           leftover.registration.scope == pod.registration->scope &&
           (leftover.id ? leftover.id == id : !pod.started);
  });
}

void Leftovers::follow(const std::optional<PoolId>& pool, const Leftover& leftover) {
  const k8s::ObjectKey key = key_of(leftover);
  if (const auto [entry, is_new] = entries_.try_emplace(key, Entry{leftover, pool}); is_new) {
    const RegistrationScope& registration = leftover.registration;
    entry->second.follower = parts_.lists.follow(
        registration, [this, registration, key] { queues_.add(registration, key); });
    queues_.add(registration, key);
  }
}

Task<k8s::StepResult> Leftovers::step(k8s::ObjectKey key) {
  auto entry = entries_.find(key);
  if (entry == entries_.end()) {
    co_return k8s::Done{};
  }
  const Leftover leftover = entry->second.leftover;
  const auto pool = entry->second.pool;
  if (!entry->second.is_settled) {
    Readings& readings = entry->second.readings;
    if (const auto sighting = parts_.lists.sight(leftover.registration, leftover.name)) {
      readings = after(readings, *sighting, leftover.id);
    }
    const bool is_settled = co_await settle(leftover, readings);
    if (entry = entries_.find(key); entry == entries_.end() || !is_settled) {
      co_return k8s::requeue_at(parts_.loop, std::optional(leftover.since + patience));
    }
    entry->second.is_settled = true;
  }
  if (const auto stored = pool ? parts_.source.find_pool(*pool) : RunnerSource::StoredPool();
      stored.object &&
      std::ranges::count(stored.object->leftovers, leftover.pod, &Leftover::pod) > 0) {
    const auto written = co_await parts_.writer.patch(
        stored.store, stored.object->key, remove_leftover(*stored.object, leftover.pod));
    if (!written) {
      co_return written.error();
    }
  }
  entries_.erase(key);
  co_return k8s::Done{};
}

Task<bool> Leftovers::settle(Leftover leftover, Readings readings) {
  if (parts_.loop.timestamp() >= leftover.since + patience) {
    log::warn("leaving a stopped runner for GitHub to remove",
              {{"runner", printable(leftover.name.str(), 100)},
               {"cause", readings.failed ? parts_.lists.problem(leftover.registration)
                                         : "GitHub would not remove it"}});
    co_return true;
  }
  if (readings.failed || readings.state == Listed::unknown || readings.state == Listed::busy) {
    co_return false;
  }
  if (!readings.id) {
    co_return readings.agree_on(readings.state, parts_.settings.list_gap());
  }
  // A new pod of its name replaces the registration with its own.
  if (is_in_use_(leftover.registration, leftover.name)) {
    co_return true;
  }
  const auto removal = co_await remove_(leftover, *readings.id);
  co_return removal &&
      (*removal == github::Removal::removed || *removal == github::Removal::absent);
}

}  // namespace autoscaler::runners
