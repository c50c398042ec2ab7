#pragma once

#include <map>
#include <memory>

#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"
#include "scaling/engine.h"

namespace autoscaler::runners {

// The runner controllers of one process, wired together. They act while `scaling` may scale. Its
// arguments must outlive it.
class Engine {
 public:
  Engine(Loop& loop, k8s::Client& kubernetes, scaling::Engine& scaling, Settings settings);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Keyed by words that are named in the code.
  using Tally = std::map<std::string_view, std::uint64_t>;

  struct Report {
    bool managing = false;
    std::map<PoolId, Tally> runners;  // By state. It is empty unless this replica is managing.
    Tally events;
    std::uint64_t writes = 0;
  };
  Report report() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace autoscaler::runners
