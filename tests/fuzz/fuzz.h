#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace autoscaler::fuzz {

// Each target defines this.
void try_input(std::string_view input);

inline void require(bool property) {
  if (!property) {
    std::abort();
  }
}

}  // namespace autoscaler::fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): one file a program.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  autoscaler::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
