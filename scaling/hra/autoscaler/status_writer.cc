#include "scaling/hra/autoscaler/status_writer.h"

#include <tuple>

#include "scaling/hra/codec.h"

namespace autoscaler::scaling::hra {
namespace {

// Few, so that a first start on thousands of pools does not crowd out deliveries.
constexpr std::size_t max_concurrent_writes = 4;
constexpr Duration longest_wait = 3s;
constexpr Duration longest_lag = 10s;
constexpr Duration recheck_interval = 100ms;

}  // namespace

StatusWriter::StatusWriter(Loop& loop, Cluster& cluster, k8s::Gate& gate, Churn& churn,
                           Predicate has_ledger_write_due, WriteCounts& writes)
    : loop_(loop),
      cluster_(cluster),
      gate_(gate),
      churn_(churn),
      has_ledger_write_due_(std::move(has_ledger_write_due)),
      writes_(writes),
      controller_(loop, {"write the status", max_concurrent_writes},
                  std::bind_front(&StatusWriter::step, this)) {
  controller_.gated_by(gate, [this](const k8s::ObjectKey& key) { unsaved_.erase(key); });
  churn.eased.subscribe([this] {
    for (const auto& [key, unsaved] : unsaved_) {
      controller_.add(key);
    }
  });
}

HraStatus StatusWriter::current(const Hra& hra) const {
  const auto found = unsaved_.find(hra.key);
  if (found == unsaved_.end() || found->second.uid != hra.uid) {
    return hra.status;
  }
  // If the status was written meanwhile, the later and larger scale-out stands. All replicas choose
  // alike, so they cannot hold one pool at different counts.
  const auto order = [](const HraStatus& status) {
    return std::tie(status.last_scale_out, status.desired_replicas);
  };
  const Unsaved& ours = found->second;
  return hra.status == ours.replaces || order(ours.status) > order(hra.status) ? ours.status
                                                                               : hra.status;
}

void StatusWriter::set(const Hra& hra, const HraStatus& status) {
  if (status == hra.status && !unsaved_.contains(hra.key)) {
    return;
  }
  const auto [entry, is_new] = unsaved_.try_emplace(hra.key, Unsaved{.since = loop_.now()});
  Unsaved& unsaved = entry->second;
  if (is_new || unsaved.status != status) {
    churn_.record();
  }
  unsaved = {hra.uid, hra.status, status, unsaved.since};
  if (is_new || !churn_.is_high()) {
    controller_.add(hra.key);
  }
}

Task<k8s::StepResult> StatusWriter::step(k8s::ObjectKey key) {
  const auto found = unsaved_.find(key);
  if (found == unsaved_.end()) {
    co_return k8s::Done{};
  }
  Unsaved& unsaved = found->second;  // Only this step removes it.
  const Duration lag = churn_.is_high() ? longest_lag : churn_.onset();
  if (const MonoTime due = unsaved.since + lag; loop_.now() < due) {
    co_return k8s::requeue_at(loop_, due);
  }
  if (has_ledger_write_due_(key) && loop_.now() < unsaved.since + longest_wait) {
    co_return k8s::Later{recheck_interval};
  }

  auto& hras = cluster_.hras();
  co_await hras.wait_for_turn(key);
  const auto hra = hras.find(key);
  if (!hra || current(*hra) == hra->status) {
    unsaved_.erase(key);
    co_return k8s::Done{};
  }
  const auto written = co_await gate_.patch(&hras, key, status_patch(hra->version, current(*hra)),
                                            k8s::Part::status);
  unsaved.since = loop_.now();
  if (!writes_.count(status_writes, written)) {
    co_return written.error();
  }
  // The status may have moved on during the write.
  if (const auto stored = hras.find(key); stored && current(*stored) != stored->status) {
    co_return k8s::Later{};
  }
  unsaved_.erase(key);
  co_return k8s::Done{};
}

}  // namespace autoscaler::scaling::hra
