#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/async/loop.h"
#include "common/http/transport.h"
#include "k8s/resources.h"

namespace autoscaler::test {

// Just enough of an API server for the simulation: versions, conditional writes, lists and
// watches, in one namespace. How the real one behaves is tested on the real one.
class SimulatedStore {
 public:
  struct Change {
    std::string plural;
    std::string name;
    std::string type;
    std::string object;  // JSON.
    int writer;          // 0 for the world itself.
  };

  void create(const k8s::Resource& resource, const std::string& name, const std::string& object,
              int writer = 0);
  void remove(const k8s::Resource& resource, const std::string& name);

  // Answers anything but a watch.
  http::Response handle(const http::Request& request, int writer);

  // The change at index N made version N + 1.
  const std::vector<Change>& history() const { return history_; }

  std::function<void(const Change&)> on_change;

 private:
  void record(const std::string& plural, const std::string& name, std::string type,
              const std::string& object, int writer);
  http::Response list(const std::string& plural, const std::string& query) const;

  std::map<std::pair<std::string, std::string>, std::string> objects_;  // By plural and name.
  std::vector<Change> history_;
};

// One replica's way to the store, with all that can go wrong on it.
class StoreLink final : public http::Transport {
 public:
  struct Faults {
    int percent_failing = 0;  // Before the call takes effect, or after.
    Duration watch_lag{};
    bool pods_forbidden = false;
  };

  StoreLink(Loop& loop, SimulatedStore& store, int writer)
      : loop_(loop), store_(store), writer_(writer) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override;

  // Call after each change to the store or the faults.
  void wake_watches() { std::exchange(changed_, Latch(loop_)).set(); }

  Faults faults;

 private:
  Task<Result<http::Response>> watch(http::Request request, http::CallOptions options);
  bool fails() { return loop_.jitter(99ms).count() < faults.percent_failing; }

  Loop& loop_;
  SimulatedStore& store_;
  int writer_;
  Latch changed_{loop_};
};

}  // namespace autoscaler::test
