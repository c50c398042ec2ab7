#pragma once

#include <cstdint>
#include <string>

#include "common/async/backoff.h"
#include "common/formats/json.h"
#include "k8s/client.h"
#include "k8s/object.h"

namespace autoscaler::k8s {

// Receives a kind's objects. The JSON lasts only for the call.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  // Whatever is not put between these two no longer exists. A list that fails has no end.
  virtual void begin_list() = 0;
  virtual void end_list() = 0;

  virtual void put(json::Value object) = 0;
  virtual void erase(json::Value object) = 0;
};

struct WatchOptions {
  Resource resource;
  Namespace ns;  // Empty for all.
  // If its CRD is not installed or we may not read it, the kind starts out empty.
  bool optional = false;
  std::string label_selector;
  bool metadata_only = false;
  // Small enough that a page's JSON stays within a few megabytes.
  int page_size = 250;
};

// Lists a kind and then follows it for good: resumes a stream that ends, lists again when the
// server no longer has our version, and backs off on failure. `client` and `sink` must outlive it.
class Reflector {
 public:
  Reflector(Loop& loop, Client& client, WatchOptions options, WatchSink& sink);

  // Running it again starts over with a list, and drops whatever the earlier run still brings.
  Task<> run();

  // Set once this run's first list is in, or an optional kind turns out to be out of reach.
  const Latch& synced() const { return synced_; }

  // Set once the first list is in.
  const Latch& listed() const { return listed_; }

  // Not set while the kind is known to be stale. Each failure brings a new latch.
  const Latch& following() const { return following_; }

  // Why the last attempt failed, or "".
  const std::string& problem() const { return problem_; }
  // When the server last showed that the kind is current, or else when this was made.
  MonoTime heard() const { return heard_; }

 private:
  Task<> follow(int run);
  Task<ApiResult<>> list(int run);
  Task<ApiResult<>> watch(int run);
  ApiResult<> handle_event(std::string_view line);
  std::string path_with(const std::string& query) const;
  bool is_unavailable(const ApiError& error) const;
  Duration on_failure(const ApiError& error);
  void on_success();

  Loop& loop_;
  Client& client_;
  WatchOptions options_;
  WatchSink& sink_;
  int run_ = 0;
  Latch synced_;
  Latch listed_;
  Latch following_;
  ResourceVersion version_;  // Where to resume; empty when a list is needed.
  std::string problem_;
  MonoTime heard_ = loop_.now();
  // The cap bounds how long the cache stays stale after the API server returns.
  Backoff backoff_{100ms, 5s};
};

}  // namespace autoscaler::k8s
