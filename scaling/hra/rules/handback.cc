#include "scaling/hra/rules/handback.h"

#include <algorithm>

namespace autoscaler::scaling::hra {

Ledger hand_back(const Ledger& ledger, std::chrono::seconds duration, Timestamp now) {
  Ledger result;
  const auto add_job = [&](Reservation reservation) {
    if (!reservation.effective_time ||
        reservation.expiration_time > std::min(now, *reservation.effective_time) + duration) {
      reservation.effective_time = now;
      reservation.expiration_time = now + duration;
    }
    result.entries.push_back({std::move(reservation)});
  };
  // Not by their times, which a second handback would find changed.
  for (const JobState state : {JobState::running, JobState::placed, JobState::backlog}) {
    for (const Ledger::Entry& entry : ledger.entries) {
      if (entry.is_job() && entry.reservation.live_at(now) && state_of(entry) == state) {
        add_job(entry.reservation);
      }
    }
  }
  for (const Ledger::Entry& entry : ledger.entries) {
    if (!entry.is_job()) {
      result.entries.push_back(entry);
    }
  }
  return result;
}

}  // namespace autoscaler::scaling::hra
