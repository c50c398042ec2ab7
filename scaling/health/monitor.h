#pragma once

#include <functional>
#include <map>

#include "k8s/controller/events.h"
#include "k8s/controller/writer.h"
#include "scaling/health/examination.h"
#include "scaling/health/note_exchange.h"
#include "scaling/health/usage.h"
#include "scaling/health/verdict.h"

namespace autoscaler::scaling {

// Examines the pools every few seconds. The leader tells of their troubles in Events, leaves its
// verdict on each, and counts their usage. `manager` must outlive it.
class HealthMonitor {
 public:
  // `refused_deliveries` says why this replica refused every recent one, or gives "".
  HealthMonitor(Manager& manager, std::function<std::string()> refused_deliveries);

  // The pools as they are now, going by the pods that are known already.
  std::vector<PoolReport> pools() const;
  // The same once the pods that no cache here has are listed, for a person.
  Task<std::vector<PoolReport>> look_closely();

  NoteExchange& notes() { return notes_; }
  void collect(Metrics& metrics) const;

 private:
  struct Record {
    k8s::Uid uid;
    std::vector<Trouble> told;
    MonoTime next_reminder;
    Verdict wanted;
    std::optional<Verdict> stored;  // By us.
    MonoTime next_write = MonoTime::min();
  };

  bool is_judge() const;
  Census with_surveyed(Census all) const;
  std::vector<PoolReport> pools(const Census& cached) const;
  Task<> run();
  // Returns where pods are worth listing.
  std::optional<k8s::NamespaceSet> examine(Duration elapsed);
  Task<> survey(k8s::NamespaceSet where);
  void review(const std::vector<PoolReport>& pools);
  void tell(const PoolReport& pool, Record& record);
  Task<> store_verdicts(MonoTime until);

  Manager& manager_;
  NoteExchange notes_;
  k8s::EventRecorder events_;
  k8s::Writer writer_;
  Usage usage_;
  Census surveyed_;
  MonoTime surveyed_at_ = MonoTime::min();
  MonoTime next_close_look_ = MonoTime::min();
  std::map<PoolId, Record> records_;  // Of the pools that have or had a verdict in this term.
  std::map<PoolId, k8s::Resource> to_write_;
  std::map<PoolId, Timestamp> lacking_since_;
};

}  // namespace autoscaler::scaling
