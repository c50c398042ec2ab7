#pragma once

#include <optional>
#include <set>

#include "scaling/reports/pool_report.h"

namespace autoscaler::scaling {

// What one replica has learnt from its deliveries, and has no pool to store in.
struct ReplicaNote {
  // All replicas' notes share the 256 kB that Kubernetes allows for an object's annotations.
  static constexpr std::size_t max_jobs = 20;

  bool empty() const { return refused_deliveries.empty() && unmatched.empty() && started.empty(); }

  Timestamp until;                 // Nobody withdraws the note of a replica that is killed.
  std::string refused_deliveries;  // Why every recent one was refused, or "".
  std::vector<UnmatchedJob> unmatched;
  std::set<github::JobId> started;  // Of the jobs that the other notes list.
};

std::string encode_note(const ReplicaNote& note);
// One that cannot be read has expired.
ReplicaNote decode_note(std::string_view text);

}  // namespace autoscaler::scaling
