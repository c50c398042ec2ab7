#pragma once

#include "common/async/clock.h"
#include "common/http/transport.h"

namespace autoscaler::k8s {

// Keeps our wall time at the API server's, by the Date of each reply that passes through it. Stored
// times then mean the same to every replica, and to the server. Its arguments must outlive it.
class ServerClock final : public http::Transport {
 public:
  // A Date has whole seconds, and the servers of one cluster differ a little.
  static constexpr Duration tolerance = 2s;

  ServerClock(Clock& clock, http::Transport& inner) : clock_(clock), inner_(inner) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override;
  void drop_idle_connections() override { inner_.drop_idle_connections(); }

  // Such as "this machine's clock is 15m0s ahead of the API server's"; "" if they agree.
  std::string skew() const;

 private:
  void follow(Timestamp date, Duration took);

  Clock& clock_;
  http::Transport& inner_;
  MonoTime next_check_ = MonoTime::min();  // A Date changes only once a second.
};

}  // namespace autoscaler::k8s
