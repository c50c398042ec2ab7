#include "scaling/hra/autoscaler/places_writer.h"

#include "k8s/codec.h"
#include "scaling/hra/rules/routing/pool.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

constexpr std::size_t max_concurrent_writes = 16;

// However small the patch, etcd stores the whole HRA again.
std::size_t stored_size(const k8s::Hra& hra) {
  constexpr std::size_t reservation_bytes = 130;
  return hra.annotation_bytes + hra.reservations.size() * reservation_bytes;
}

bool has_places(const k8s::Hra& hra, const std::string& value) {
  return hra.annotation(places_annotation).value_or("") == value;
}

}  // namespace

PlacesWriter::PlacesWriter(Loop& loop, Cluster& cluster, Authority& authority, Stats& stats)
    : loop_(loop),
      cluster_(cluster),
      authority_(authority),
      stats_(stats),
      queue_(loop, "write the places", max_concurrent_writes,
             [this](k8s::ObjectKey key) { return step(std::move(key)); }) {
  authority.observe([this] { unsaved_.clear(); });
  cluster.hras().observe([this](const k8s::ObjectKey& key) {
    if (!cluster_.hras().find(key)) {
      pacers_.erase(key);
    }
  });
}

void PlacesWriter::set(const k8s::Hra& hra, std::optional<int> share) {
  std::string value = share ? std::to_string(*share) : "";
  if (!has_places(hra, value) || unsaved_.contains(hra.key)) {
    unsaved_[hra.key] = std::move(value);
    queue_.add(hra.key);
  }
}

Task<WorkQueue::Outcome> PlacesWriter::step(k8s::ObjectKey key) {
  auto& hras = cluster_.hras();
  co_await hras.wait_for_turn(key);
  const auto hra = hras.find(key);
  const auto unsaved = unsaved_.find(key);
  if (unsaved == unsaved_.end() || !hra || has_places(*hra, unsaved->second) ||
      !authority_.may_scale()) {
    unsaved_.erase(key);
    co_return WorkQueue::Done{};
  }
  if (const Duration pause = pacers_[key].wait(loop_.now()); pause > Duration::zero()) {
    co_return WorkQueue::Later{pause};
  }
  pacers_[key].record(stored_size(*hra), loop_.now());
  const auto written = co_await authority_.patch(
      &hras, key, k8s::annotation_patch(hra->version, {places_annotation, unsaved->second}));
  if (!stats_.count(written, &Stats::places_writes)) {
    co_return written.error();
  }
  co_return WorkQueue::Later{};  // The share may have moved on during the write.
}

}  // namespace autoscaler::scaling
