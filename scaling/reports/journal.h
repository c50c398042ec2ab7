#pragma once

#include <deque>
#include <string>
#include <vector>

#include "common/async/clock.h"
#include "scaling/reports/decision.h"

namespace autoscaler::scaling {

// Logs each decision, and keeps the latest for the status page. `clock` must outlive it.
class Journal {
 public:
  // All its text is printable.
  struct Entry {
    std::uint64_t sequence = 0;
    WallTime at;
    std::string outcome;
    std::string action;
    std::string delivery;
    std::string job;  // "owner/repo#id"; empty for a change of replicas.
    std::string pool;
    std::string reason;
    bool is_self_hosted = false;
  };

  // Without a clock, entries have no time.
  Journal() = default;
  explicit Journal(const Clock& clock) : clock_(&clock) {}

  // As log_decision() and log_correction().
  void decided(const github::DeliveryId& delivery, std::string_view action, const github::Job& job,
               const Decision& decision);
  void corrected(std::string_view what, std::string_view job, const k8s::ObjectKey& pool,
                 std::string_view reason);

  // It is not logged here.
  void keep(Entry entry);

  // Newest first. The pointers do not last across a wait.
  std::vector<const Entry*> recent() const;

 private:
  const Clock* clock_ = nullptr;
  std::uint64_t sequence_ = 0;
  // Apart, because the many jobs for GitHub's own runners would push out the ones that matter.
  std::deque<Entry> about_pools_;
  std::deque<Entry> self_hosted_;
  std::deque<Entry> others_;
};

}  // namespace autoscaler::scaling
