#include "scaling/hra/autoscaler/places_writer.h"

#include "scaling/hra/codec.h"
#include "scaling/hra/rules/routing/pool.h"

namespace autoscaler::scaling::hra {
namespace {

constexpr std::size_t max_concurrent_writes = 16;

// However small the patch, etcd stores the whole HRA again.
std::size_t stored_size(const Hra& hra) {
  constexpr std::size_t reservation_bytes = 130;
  return hra.annotation_bytes + hra.reservations.size() * reservation_bytes;
}

bool has_places(const Hra& hra, const std::optional<Ceiling>& share) {
  return share ? stored_ceiling(hra.annotations) == share : !hra.annotation(places_annotation);
}

}  // namespace

PlacesWriter::PlacesWriter(Loop& loop, Cluster& cluster, k8s::Gate& gate, WriteCounts& writes)
    : loop_(loop),
      cluster_(cluster),
      gate_(gate),
      writes_(writes),
      controller_(loop, {"write the places", max_concurrent_writes},
                  std::bind_front(&PlacesWriter::step, this)) {
  controller_.gated_by(gate, [this](const k8s::ObjectKey& key) { unsaved_.erase(key); });
  gate.changed.subscribe([this] { unsaved_.clear(); });
  cluster.hras().changed.subscribe([this](const k8s::ObjectKey& key) {
    if (!cluster_.hras().find(key)) {
      pacers_.erase(key);
    }
  });
}

void PlacesWriter::set(const Hra& hra, const std::optional<Ceiling>& share) {
  if (!has_places(hra, share) || unsaved_.contains(hra.key)) {
    unsaved_[hra.key] = share;
    controller_.add(hra.key);
  }
}

Task<k8s::StepResult> PlacesWriter::step(k8s::ObjectKey key) {
  auto& hras = cluster_.hras();
  co_await hras.wait_for_turn(key);
  const auto hra = hras.find(key);
  const auto unsaved = unsaved_.find(key);
  if (unsaved == unsaved_.end() || !hra || has_places(*hra, unsaved->second)) {
    unsaved_.erase(key);
    co_return k8s::Done{};
  }
  if (const Duration pause = pacers_[key].wait(loop_.now()); pause > Duration::zero()) {
    co_return k8s::Later{pause};
  }
  pacers_[key].record(stored_size(*hra), loop_.now());
  const auto written =
      co_await gate_.patch(&hras, key, ceiling_patch(hra->version, unsaved->second));
  if (!writes_.count(places_writes, written)) {
    co_return written.error();
  }
  co_return k8s::Later{};  // The share may have moved on during the write.
}

}  // namespace autoscaler::scaling::hra
