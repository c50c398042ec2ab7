#include "k8s/server_clock.h"

#include <algorithm>

#include "common/log.h"

namespace autoscaler::k8s {

Task<Result<http::Response>> ServerClock::send(http::Request request, http::CallOptions options) {
  // A watch's Date is old by the time that it ends.
  const bool is_stream = options.on_data != nullptr;
  const MonoTime sent = clock_.now();
  auto response = co_await inner_.send(std::move(request), std::move(options));
  // An error may be a proxy's, with a Date of its own.
  if (response && response->status / 100 == 2 && !is_stream && sent >= next_check_) {
    if (const auto date = http::date_of(*response)) {
      next_check_ = sent + 1s;
      follow(*date, std::chrono::ceil<Duration>(clock_.now() - sent));
    }
  }
  co_return response;
}

void ServerClock::follow(Timestamp date, Duration took) {
  // The server wrote its Date at some point during the call, and rounded it down.
  const WallTime ours = clock_.wall_now();
  const Duration step = std::clamp<WallTime>(ours, date, date + 1s + took) - ours;
  if (std::chrono::abs(step) > tolerance) {
    clock_.adjust(step);
    log::warn("our time differs from the API server's; going by the API server's",
              {{"server_ahead_by_seconds", std::to_string(step / 1s)}});
  }
}

std::string ServerClock::skew() const {
  const auto lead = std::chrono::round<std::chrono::seconds>(std::chrono::system_clock::now() -
                                                             clock_.wall_now());
  return std::chrono::abs(lead) < tolerance
             ? ""
             : fmt::format("this machine's clock is {} {} the API server's",
                           format_age(std::chrono::abs(lead)), lead > 0s ? "ahead of" : "behind");
}

}  // namespace autoscaler::k8s
