#pragma once

#include <map>

#include "k8s/cache/namespaces.h"
#include "k8s/controller/events.h"
#include "runners/lifecycle/reason.h"
#include "runners/lifecycle/source.h"
#include "scaling/health/census.h"

namespace autoscaler::runners {

// Tells a pool's story in the log, in Events on the pool, and in counts. Its arguments must outlive
// it.
class EventRecorder {
 public:
  EventRecorder(Loop& loop, k8s::Client& client, RunnerSource& source,
                const k8s::TerminatingNamespaces& terminating);

  void normal(const std::optional<PoolId>& pool, Reason reason, const std::string& message);

  // The log gets one of a reason for a pool in a minute, and every interrupted job.
  void warning(const std::optional<PoolId>& pool, Reason reason, const std::string& message);

  // A warning whose cause has logged itself.
  void warning_unlogged(const std::optional<PoolId>& pool, Reason reason,
                        const std::string& message);

  // Adds what has lately kept each pool from getting pods, and its interrupted jobs.
  void count(scaling::Census& census) const;
  void forget(const PoolId& pool) { stories_.erase(pool); }

  // By the name of each reason.
  const std::map<std::string_view, std::uint64_t>& counts() const { return counts_; }

 private:
  struct Story {
    std::optional<scaling::Trouble> setback;  // Since its last pod was made.
    MonoTime setback_at;
    std::uint64_t interrupted_jobs = 0;
  };

  void remember(const PoolId& pool, Reason reason, const std::string& message);
  bool is_false_alarm(const std::optional<PoolId>& pool, Reason reason) const;
  void record(const std::optional<PoolId>& pool, k8s::EventRecorder::Type type, Reason reason,
              const std::string& message);

  Loop& loop_;
  RunnerSource& source_;
  const k8s::TerminatingNamespaces& terminating_;
  k8s::EventRecorder events_;
  std::map<std::pair<std::optional<PoolId>, Reason>, MonoTime> logged_;
  std::map<std::string_view, std::uint64_t> counts_;
  std::map<PoolId, Story> stories_;
};

}  // namespace autoscaler::runners
