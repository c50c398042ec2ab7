#pragma once

#include <functional>
#include <map>

#include "common/formats/json_text.h"
#include "k8s/cache/store.h"
#include "scaling/health/replica_note.h"
#include "scaling/manager.h"

namespace autoscaler::scaling {

// A delivery reaches one replica, and a person may ask any. So each replica keeps a note in an
// annotation of one Lease, which nobody holds, and reads the others' there. It writes only while it
// has something to tell. `manager` must outlive it.
class NoteExchange {
 public:
  // `refused_deliveries` says why this replica refused every recent one, or gives "".
  NoteExchange(Manager& manager, std::function<std::string()> refused_deliveries);

  // These two speak for all replicas.
  std::string refused_deliveries() const;
  std::vector<UnmatchedJob> unmatched_jobs() const;  // The oldest few, the oldest first.

  // At a shutdown.
  Task<> withdraw();

  std::uint64_t writes() const { return writes_; }

 private:
  struct Notes : k8s::Object {
    std::map<std::string, ReplicaNote> by_annotation;
  };

  static Notes decode(json::Value lease);
  Notes stored() const;
  std::vector<ReplicaNote> others() const;
  ReplicaNote own_note() const;
  json::Object changes() const;
  Task<> run();
  Task<k8s::ApiResult<>> write(json::Object annotations);

  Manager& manager_;
  std::function<std::string()> refused_deliveries_;
  k8s::ObjectKey lease_;
  std::string own_annotation_;
  std::optional<k8s::Store<Notes>> store_;  // Absent if there is nobody to tell.
  TaskHandle run_;
  std::uint64_t writes_ = 0;
};

}  // namespace autoscaler::scaling
