#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/formats/json.h"
#include "k8s/retry.h"

namespace autoscaler::k8s {

// Receives a kind's objects. The JSON lasts only for the call.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  virtual bool empty() const = 0;

  // Whatever is not put between these two no longer exists. A list that fails has no end.
  virtual void begin_list() = 0;
  virtual void end_list() = 0;

  virtual void put(json::Value object) = 0;
  virtual void erase(json::Value object) = 0;
};

struct WatchOptions {
  Resource resource;
  // Of several, one that we may not read counts as empty, so that it holds up no other.
  NamespaceSet namespaces;
  // While its CRD is not installed or we may not list it, the kind counts as empty.
  bool optional = false;
  std::string label_selector;
  ObjectName name;  // If set, only objects of this name are followed.
  // Its owner loses little without it, so the kind is optional, and no failure is worth a warning.
  bool best_effort = false;
  bool metadata_only = false;
  int page_size = ListOptions().page_size;
};

// Lists a kind and then follows it for good: resumes a stream that ends or stalls, lists again when
// our version may mean nothing to the server, and backs off on failure. Its arguments must
// outlive it.
class Reflector {
 public:
  // `ns` is the one of the options' namespaces that it follows.
  Reflector(Loop& loop, Client& client, const WatchOptions& options, Namespace ns, WatchSink& sink);
  ~Reflector();
  Reflector(const Reflector&) = delete;
  Reflector& operator=(const Reflector&) = delete;

  // Calling it again starts over with a list, and drops whatever the earlier run still brings.
  void start();

  // Resumes the watch on another connection.
  void reconnect();

  // The same from a new list, but the kind stays synced.
  void list_again();

  // A reply has shown this version of one of its objects, so a watch that stays silent has stalled.
  void expect(const ResourceVersion& version);

  const Resource& resource() const { return options_.resource; }

  // Set once this run's first list is in, or an optional kind turns out to be unavailable.
  const Latch& synced() const { return synced_; }

  // Set by a list. It is replaced when the kind becomes unavailable.
  const Latch& listed() const { return listed_; }

  // Not set while the kind is known to be stale. Each failure brings a new latch.
  const Latch& following() const { return following_; }

  // Whether an optional kind counts as empty, because it is not installed or may not be read.
  bool unavailable() const { return unavailable_; }

  // Why the last attempt failed, or "".
  const std::string& problem() const { return retry_.problem(); }
  // When the server last showed that the kind is current, or else when it was started.
  MonoTime heard() const { return heard_; }

 private:
  bool is_one_of_several() const { return options_.namespaces.each().size() > 1; }
  void restart();
  void await_echo();
  void on_stall(std::string cause);
  Task<> follow(TaskHandle earlier_run);
  Task<ApiResult<>> list();
  Task<ApiResult<>> watch();
  ApiResult<> handle_event(std::string_view line);
  Selectors selectors() const;
  Duration on_failure(const ApiError& error, bool was_listing);
  bool proves_unavailable(const ApiError& error, bool was_listing);
  void fall_behind();
  void do_without();
  void on_success();

  Loop& loop_;
  Client& client_;
  const WatchOptions& options_;
  Namespace ns_;
  WatchSink& sink_;
  TaskHandle run_;
  Latch synced_;
  Latch listed_;
  Latch following_;
  bool unavailable_ = false;
  ResourceVersion version_;  // Where to resume; empty when a list is needed.
  bool must_list_ = false;   // For the next run, since the last one may still move the version.
  bool watching_ = false;
  ResourceVersion expected_;
  std::unique_ptr<Timer> echo_deadline_;
  std::unique_ptr<Timer> answer_deadline_;
  MonoTime heard_;
  std::optional<MonoTime> last_list_;
  std::optional<MonoTime> refused_since_;  // The first of an unbroken run of refused lists.
  // The cap bounds how long the cache stays stale after the API server returns.
  Retry retry_{100ms, 5s};
};

}  // namespace autoscaler::k8s
