#pragma once

#include <deque>
#include <map>
#include <string>

#include "k8s/controller/work_queue.h"
#include "k8s/resources.h"

namespace autoscaler::k8s {

// Writes Events in the background, as far as it may. Repeats raise one Event's count, and many of
// one reason are combined, so that a busy pool costs few writes. `client` must outlive it.
class EventRecorder {
 public:
  enum class Type : std::uint8_t { normal, warning };

  EventRecorder(Loop& loop, Client& client);

  // `reason` is one word in CamelCase.
  void record(const Resource& kind, const Object& object, Type type, std::string reason,
              std::string_view message);

  std::uint64_t writes() const { return writes_; }

 private:
  struct Series {
    Uid uid;
    Resource kind;
    Type type = Type::normal;
    std::string reason;
    std::string message;
    bool combined = false;
    Timestamp first;
    Timestamp last;
    std::int64_t count = 0;
    std::int64_t saved_count = 0;
    ObjectName name;
    bool created = false;
  };
  struct Story {
    std::deque<Series> series;  // Only the object's own step removes any.
    MonoTime next_write;
    Backoff pace{1s, 30s};
  };

  static Series& series_for(Story& story, Series wanted);
  Task<StepResult> step(ObjectKey key);
  Task<ApiResult<>> save(ObjectKey key, Series* series);
  static std::string encode(const ObjectKey& key, const Series& series);

  Loop& loop_;
  Client& client_;
  std::map<ObjectKey, Story> stories_;
  std::uint64_t writes_ = 0;
  std::int64_t last_suffix_ = 0;
  bool warned_ = false;
  WorkQueue queue_;
};

}  // namespace autoscaler::k8s
