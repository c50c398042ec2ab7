#pragma once

#include <cstdint>
#include <string_view>

namespace autoscaler::scaling::hra {

// Their name among the WriteCounts.
inline constexpr std::string_view ledger_writes = "ledger";

// What has happened to deliveries since the start, for the metrics.
struct Stats {
  std::uint64_t visibility_guesses = 0;
  std::uint64_t recovered_deliveries = 0;
  std::uint64_t overflows = 0;
};

}  // namespace autoscaler::scaling::hra
