#pragma once

#include <optional>

#include "common/http/message.h"
#include "k8s/client.h"

namespace autoscaler::server {

// Decides who may read /status, which names private repositories: loopback, and a bearer token
// that Kubernetes allows to `get` that path. Its arguments must outlive it.
class StatusGuard {
 public:
  // Any pod can send tokens, and each costs a call to the API server.
  static constexpr int max_reviews_per_second = 10;

  StatusGuard(Loop& loop, k8s::Client& kubernetes, bool is_open)
      : loop_(loop), kubernetes_(kubernetes), is_open_(is_open) {}

  // The reply to a request that may not have it.
  Task<std::optional<http::Response>> refusal(http::Request request);

 private:
  bool may_review();

  Loop& loop_;
  k8s::Client& kubernetes_;
  bool is_open_;
  MonoTime second_ends_ = MonoTime::min();
  int reviews_ = 0;
};

}  // namespace autoscaler::server
