#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "scaling/rules/refusal.h"

namespace autoscaler::scaling {

enum class Outcome : std::uint8_t {
  reserved,
  released,
  started,
  remembered,   // It finished without a reservation.
  repeated,     // The ledger already knew this, or knew better.
  ignored,      // The event asks nothing of us.
  unmatched,    // No pool can take the job.
  unavailable,  // It is not stored, or not yet.
};

// The words for them in logs and metrics.
inline constexpr std::array<std::string_view, 8> outcome_names{
    "reserved", "released", "started",   "remembered",
    "repeated", "ignored",  "unmatched", "unavailable"};

inline std::string_view name_of(Outcome outcome) {
  return outcome_names.at(static_cast<std::size_t>(outcome));
}

// What became of one event, and why.
struct Decision {
  // The reason, with the nearest refusal.
  std::string summary() const;

  Outcome outcome = Outcome::ignored;
  std::optional<k8s::ObjectKey> pool;
  std::string reason;
  std::vector<Refusal> refusals;  // For an unmatched job.
};

// Writes the one line that explains the decision.
void log_decision(const github::DeliveryId& delivery, std::string_view action,
                  const github::Job& job, const Decision& decision);

// The same for a change that no delivery asked for. `job` is the reservation's name.
void log_correction(std::string_view what, std::string_view job, const k8s::ObjectKey& pool,
                    std::string_view reason);

}  // namespace autoscaler::scaling
