#pragma once

#include <map>

#include "k8s/controller/events.h"
#include "runners/summerwind/controllers/inventory.h"
#include "runners/summerwind/controllers/reason.h"

namespace autoscaler::runners::summerwind {

// Tells a pool's story in the log, in Events on the pool, and in counts. Its arguments must outlive
// it.
class EventRecorder {
 public:
  EventRecorder(Loop& loop, k8s::Client& client, const Inventory& inventory);

  void normal(const std::optional<PoolId>& pool, Reason reason, const std::string& message);

  // The log gets one of a reason for a pool in a minute.
  void warning(const std::optional<PoolId>& pool, Reason reason, const std::string& message);

  // A warning whose cause has logged itself.
  void warning_unlogged(const std::optional<PoolId>& pool, Reason reason,
                        const std::string& message);

  // By the name of each reason.
  const std::map<std::string_view, std::uint64_t>& counts() const { return counts_; }

 private:
  void record(const std::optional<PoolId>& pool, k8s::EventRecorder::Type type, Reason reason,
              const std::string& message);

  Loop& loop_;
  const Inventory& inventory_;
  k8s::EventRecorder events_;
  std::map<std::pair<std::optional<PoolId>, Reason>, MonoTime> logged_;
  std::map<std::string_view, std::uint64_t> counts_;
};

}  // namespace autoscaler::runners::summerwind
