#include "scaling/hra/autoscaler/status_writer.h"

#include <tuple>

#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

// Few, so that a first start on thousands of pools does not crowd out deliveries.
constexpr std::size_t max_concurrent_writes = 4;
constexpr Duration longest_wait = 3s;
constexpr Duration recheck_interval = 100ms;

}  // namespace

StatusWriter::StatusWriter(Loop& loop, Cluster& cluster, Authority& authority,
                           const LedgerWriter* ledger, Stats& stats)
    : loop_(loop),
      cluster_(cluster),
      authority_(authority),
      ledger_(ledger),
      stats_(stats),
      queue_(loop, "write the status", max_concurrent_writes,
             [this](k8s::ObjectKey key) { return step(std::move(key)); }) {}

k8s::HraStatus StatusWriter::current(const k8s::Hra& hra) const {
  const auto found = unsaved_.find(hra.key);
  if (found == unsaved_.end() || found->second.uid != hra.uid) {
    return hra.status;
  }
  // If the status was written meanwhile, the later and larger scale-out stands. All replicas choose
  // alike, so they cannot hold one pool at different counts.
  const auto order = [](const k8s::HraStatus& status) {
    return std::tie(status.last_scale_out, status.desired_replicas);
  };
  const Unsaved& ours = found->second;
  return hra.status == ours.replaces || order(ours.status) > order(hra.status) ? ours.status
                                                                               : hra.status;
}

void StatusWriter::set(const k8s::Hra& hra, const k8s::HraStatus& status) {
  if (status == hra.status && !unsaved_.contains(hra.key)) {
    return;
  }
  Unsaved& unsaved = unsaved_.try_emplace(hra.key, Unsaved{.since = loop_.now()}).first->second;
  unsaved = {hra.uid, hra.status, status, unsaved.since};
  queue_.add(hra.key);
}

Task<WorkQueue::Outcome> StatusWriter::step(k8s::ObjectKey key) {
  const auto found = unsaved_.find(key);
  if (found == unsaved_.end()) {
    co_return WorkQueue::Done{};
  }
  Unsaved& unsaved = found->second;  // Only this step removes it.
  if (ledger_ != nullptr && ledger_->has_pending(key) &&
      loop_.now() < unsaved.since + longest_wait) {
    co_return WorkQueue::Later{recheck_interval};
  }

  auto& hras = cluster_.hras();
  co_await hras.wait_for_turn(key);
  const auto hra = hras.find(key);
  if (!hra || current(*hra) == hra->status || !authority_.may_scale()) {
    unsaved_.erase(key);
    co_return WorkQueue::Done{};
  }
  const auto written = co_await authority_.patch(
      &hras, key, k8s::status_patch(hra->version, current(*hra)), k8s::Part::status);
  unsaved.since = loop_.now();
  if (!stats_.count(written, &Stats::status_writes)) {
    co_return written.error();
  }
  co_return WorkQueue::Later{};  // The status may have moved on during the write.
}

}  // namespace autoscaler::scaling
