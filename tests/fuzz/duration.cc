#include "common/time.h"
#include "tests/fuzz/fuzz.h"

namespace autoscaler::fuzz {

// What is accepted can be written, and then reads back the same.
void try_input(std::string_view input) {
  if (const auto duration = parse_duration(input)) {
    const auto again = parse_duration(fmt::format("{}ms", duration->count()));
    require(again && std::chrono::abs(*again - *duration) <= 1ms);
  }
  if (const auto time = parse_timestamp(input)) {
    require(parse_timestamp(format_timestamp(*time)) == time);
  }
}

}  // namespace autoscaler::fuzz
