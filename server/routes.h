#pragma once

#include <optional>
#include <vector>

#include "common/http/message.h"
#include "scaling/health/monitor.h"
#include "server/status/metrics.h"
#include "server/status/status_guard.h"
#include "server/status/timings.h"

namespace autoscaler::server {

// Maps requests to responses, for both listeners. Its arguments must outlive it.
class Routes {
 public:
  // What is wrong with the process as a whole, for /status.
  using Failures = std::function<std::vector<std::string>()>;

  Routes(scaling::Manager& manager, const github::CallMeter& github_calls, Failures failures,
         bool status_open);

  // With none, deliveries are not checked.
  void set_secrets(std::vector<Secret> secrets) {
    secrets_ = std::move(secrets);
    refusals_.reset();
    has_accepted_ = false;
  }

  void set_draining() { draining_ = true; }
  Task<> withdraw_note() { return health_.notes().withdraw(); }

  Task<http::Response> on_webhook_port(http::Request request);
  Task<http::Response> on_metrics_port(http::Request request);

 private:
  // Of deliveries that say that they are GitHub's, since the last that was signed as it should be.
  struct Refusals {
    MonoTime first;
    MonoTime last;
    std::string cause;
    int count = 0;
  };

  std::string metrics() const;
  std::string refused_deliveries() const;
  void note_refusal(std::string cause);
  std::optional<http::Response> probe(const http::Request& request) const;

  // The job event in a delivery, or the reply if there is nothing to dispatch.
  Result<github::JobEvent, http::Response> accept(http::Request request,
                                                  const github::DeliveryId& delivery);
  http::Response answer(const github::DeliveryId& delivery, std::string_view outcome, int status,
                        std::string reason);

  scaling::Manager& manager_;
  const github::CallMeter& github_calls_;
  Failures failures_;
  StatusGuard status_guard_;
  Timestamp started_ = manager_.loop().timestamp();
  Timings timings_{manager_};
  std::optional<Refusals> refusals_;
  bool has_accepted_ = false;  // Under the present secrets.
  scaling::HealthMonitor health_{manager_, [this] { return refused_deliveries(); }};
  std::vector<Secret> secrets_;
  scaling::Metrics::Tally deliveries_;
  bool draining_ = false;
};

}  // namespace autoscaler::server
