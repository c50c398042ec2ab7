#include "runners/summerwind/controllers/status_writer.h"

#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

constexpr Duration gathering = 300ms;
constexpr std::size_t max_concurrent_writes = 2;

}  // namespace

StatusWriter::StatusWriter(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      controllers_(parts.loop, {"write a pool's status", max_concurrent_writes},
                   std::bind_front(&StatusWriter::step, this), parts.inventory, parts.tracker,
                   gate) {
  gate.changed.subscribe([this] { due_.clear(); });
}

Task<k8s::StepResult> StatusWriter::step(PoolId pool) {
  if (const MonoTime due = due_.try_emplace(pool, parts_.loop.now() + gathering).first->second;
      parts_.loop.now() < due) {
    co_return k8s::requeue_at(parts_.loop, due);
  }
  due_.erase(pool);
  const auto snapshot = parts_.tracker.ready() ? parts_.tracker.snapshot(pool) : std::nullopt;
  if (!snapshot) {
    co_return k8s::Done{};
  }
  for (const PoolWrite& due_write : plan_status(*snapshot, parts_.loop.timestamp())) {
    const auto effective_time =
        (due_write.object == snapshot->parent() ? snapshot->pool : due_write.object)
            ->effective_time;
    if (const auto written = co_await write(due_write, effective_time); !written) {
      co_return written.error();
    }
  }
  const auto& deleted = snapshot->pool->deleted;
  co_return deleted.has_value() && parts_.loop.timestamp() < *deleted + longest_job
      ? k8s::requeue_at(parts_.loop, *deleted + longest_job)
      : k8s::Done{};
}

k8s::Writer::Written StatusWriter::write(const PoolWrite& due_write,
                                         std::optional<Timestamp> effective_time) {
  const Workload& object = *due_write.object;
  auto* store = &parts_.inventory.workloads(object.kind);
  switch (due_write.type) {
    case PoolWrite::Type::status:
      return parts_.writer.patch(store, object.key, status_patch(object.kind, due_write.counts),
                                 k8s::Part::status);
    case PoolWrite::Type::size:
      return parts_.writer.patch(store, object.key,
                                 size_patch(due_write.counts.desired, effective_time));
    case PoolWrite::Type::removal:
      return parts_.writer.remove(store, object, {});
    case PoolWrite::Type::release:
      break;
  }
  return parts_.writer.patch(store, object.key, remove_finalizers(object, {finalizer::pool}));
}

}  // namespace autoscaler::runners::summerwind
