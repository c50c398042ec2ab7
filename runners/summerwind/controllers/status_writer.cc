#include "runners/summerwind/controllers/status_writer.h"

#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners {
namespace {

constexpr Duration gathering = 300ms;
constexpr std::size_t max_concurrent_writes = 2;

}  // namespace

StatusWriter::StatusWriter(Parts parts)
    : parts_(parts),
      queue_(parts.loop, "write a pool's status", max_concurrent_writes,
             std::bind_front(&StatusWriter::step, this)) {}

void StatusWriter::add(const PoolId& pool) {
  if (due_.try_emplace(pool, parts_.loop.now() + gathering).second) {
    queue_.add(pool);
  }
}

Task<Outcome> StatusWriter::step(PoolId pool) {
  if (const auto due = due_.find(pool); due != due_.end() && parts_.loop.now() < due->second) {
    co_return parts_.at(due->second);
  }
  due_.erase(pool);
  const auto snapshot = parts_.tracker.ready() ? parts_.tracker.snapshot(pool) : std::nullopt;
  if (!snapshot) {
    co_return Done{};
  }
  for (const PoolWrite& entry : plan_status(*snapshot, parts_.now())) {
    const auto effective_time =
        (entry.object == snapshot->parent() ? snapshot->pool : entry.object)->effective_time;
    if (const auto written = co_await write(entry, effective_time); !written) {
      co_return written.error();
    }
  }
  const auto& deleted = snapshot->pool->deleted;
  co_return deleted&& parts_.now() < *deleted + longest_job ? parts_.at(*deleted + longest_job)
                                                            : Done{};
}

Writer::Written StatusWriter::write(const PoolWrite& entry,
                                    std::optional<Timestamp> effective_time) {
  const Workload& object = *entry.object;
  auto* store = &parts_.inventory.workloads(object.kind);
  switch (entry.type) {
    case PoolWrite::Type::status:
      return parts_.writer.patch(store, object.key, status_patch(object.kind, entry.counts),
                                 k8s::Part::status);
    case PoolWrite::Type::size:
      return parts_.writer.patch(store, object.key,
                                 size_patch(entry.counts.desired, effective_time));
    case PoolWrite::Type::removal:
      return parts_.writer.remove(store, object, {});
    case PoolWrite::Type::release:
      break;
  }
  return parts_.writer.patch(store, object.key, remove_finalizers(object, {finalizer::pool}));
}

}  // namespace autoscaler::runners
