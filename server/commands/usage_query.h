#pragma once

// What Prometheus has recorded of the service's usage metrics.

#include <map>
#include <optional>

#include "common/async/task.h"
#include "common/http/transport.h"
#include "common/http/url.h"
#include "common/time.h"

namespace autoscaler::server {

struct PoolUsage {
  std::optional<double> jobs;         // That started.
  std::optional<double> median_wait;  // In seconds, as are the next three.
  std::optional<double> high_wait;    // The 95th percentile.
  std::optional<double> busy;
  std::optional<double> idle;
  std::optional<double> interrupted_jobs;
};

struct UsageReport {
  std::map<std::pair<std::string, std::string>, PoolUsage> pools;  // By NAMESPACE/NAME, and kind.
  std::map<std::string, double> repositories;                      // Seconds of jobs.
};

struct Prometheus {
  http::Transport* transport = nullptr;
  Url url;
  http::Headers headers;
  std::shared_ptr<const http::ConnectionOptions> connection;
};

Task<Result<UsageReport>> query_usage(Prometheus prometheus, std::chrono::seconds period,
                                      Timestamp now);

}  // namespace autoscaler::server
