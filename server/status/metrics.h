#pragma once

#include <map>
#include <memory>
#include <string>

#include "github/call_meter.h"
#include "runners/summerwind/engine.h"
#include "scaling/engine.h"

namespace autoscaler::server {

// Keyed by outcomes that are named in the code, never by text from a delivery.
using DeliveryCounts = std::map<std::string_view, std::uint64_t>;

// Each of the rest gives a part of /metrics, in Prometheus' text format.
std::string render_metrics(const DeliveryCounts& deliveries, const scaling::Engine& engine);
std::string render_pool_metrics(const scaling::Engine& engine);
std::string render_github_metrics(const github::CallMeter& meter);
std::string render_runner_metrics(const runners::Engine& engine);

// The histograms. `engine` must outlive it, and must not run once it is gone.
class Timings {
 public:
  explicit Timings(scaling::Engine& engine);
  ~Timings();
  Timings(const Timings&) = delete;
  Timings& operator=(const Timings&) = delete;

  void on_stored(std::chrono::duration<double> taken);
  std::string render() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace autoscaler::server
