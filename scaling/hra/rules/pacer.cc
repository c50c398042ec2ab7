#include "scaling/hra/rules/pacer.h"

#include <algorithm>

namespace autoscaler::scaling::hra {
namespace {

constexpr Duration cost_of_write = 50ms;
constexpr Duration write_burst = 10 * cost_of_write;

constexpr std::chrono::microseconds cost_of_bytes(std::size_t bytes) {
  constexpr std::int64_t bytes_per_second = 256'000;
  return std::chrono::microseconds(1s) * static_cast<std::int64_t>(bytes) / bytes_per_second;
}
constexpr auto byte_burst = cost_of_bytes(8'000'000);

}  // namespace

Duration Pacer::wait(MonoTime now) const {
  const MonoTime allowed =
      std::max({now, writes_repaid_ - write_burst, bytes_repaid_ - byte_burst});
  return std::chrono::ceil<Duration>(allowed - now);
}

void Pacer::record(std::size_t bytes, MonoTime now) {
  writes_repaid_ = std::max(writes_repaid_, now) + cost_of_write;
  bytes_repaid_ = std::max(bytes_repaid_, now) + cost_of_bytes(bytes);
}

}  // namespace autoscaler::scaling::hra
