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

// Just enough of an API server for the simulations: versions, conditional writes, lists, watches,
// finalizers and owners, in one namespace. How the real one behaves is tested on the real one.
class SimulatedStore {
 public:
  struct Change {
    std::string plural;
    std::string name;
    std::string type;
    std::string object;  // JSON.
    int writer;          // 0 for the world itself.
  };

  explicit SimulatedStore(const Clock& clock) : clock_(clock) {}

  void create(const k8s::Resource& resource, const std::string& name, const std::string& object,
              int writer = 0);
  void remove(const k8s::Resource& resource, const std::string& name);

  // Answers anything but a watch.
  http::Response handle(const http::Request& request, int writer);

  // JSON, by name.
  std::map<std::string, std::string> all(const k8s::Resource& resource) const;

  // The change at index N made version N + 1.
  const std::vector<Change>& history() const { return history_; }

  std::function<void(const Change&)> on_change;

 private:
  using Key = std::pair<std::string, std::string>;  // The plural and the name.

  void record(const std::string& plural, const std::string& name, std::string type,
              const std::string& object, int writer);
  http::Response list(const std::string& plural, const std::string& query) const;

  http::Response update(const Key& key, const std::string& patch, int writer);
  http::Response begin_deletion(const Key& key, const std::string& options, int writer);
  // It removes an object that is being deleted once nothing holds it, and what that owns.
  void save(const Key& key, const std::string& object, int writer);

  const Clock& clock_;
  std::map<Key, std::string> objects_;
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
