#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "scaling/manager.h"

namespace autoscaler::server {

// The histograms. `manager` must not run once it is gone.
class Timings {
 public:
  explicit Timings(scaling::Manager& manager);
  ~Timings();
  Timings(const Timings&) = delete;
  Timings& operator=(const Timings&) = delete;

  void on_stored(std::chrono::duration<double> taken);

  // In Prometheus' text format.
  std::string render() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace autoscaler::server
