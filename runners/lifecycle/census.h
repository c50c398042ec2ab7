#pragma once

// What runners' pods show of their pools' health.

#include <functional>

#include "common/formats/json.h"
#include "runners/lifecycle/pod.h"
#include "scaling/health/census.h"
#include "scaling/manager.h"

namespace autoscaler::runners {

// Counts one pod. `is_missing` says that GitHub is known not to have its runner online.
void count_pod(scaling::PoolCensus& census, const RunnerPod& pod, bool is_busy, bool is_missing);

// The same by its marks alone, where they are kept.
void count_marked_pod(scaling::PoolCensus& census, const RunnerPod& pod);

struct PodSurvey {
  k8s::Kind kind;
  std::string label;  // Each of its pools' pods has this, with the pool's name as the value.
  std::function<void(scaling::PoolCensus&, json::Value pod)> count;
};

// Lists one kind's pods, unless the census has them.
Task<> survey_pods(scaling::Manager* manager, k8s::NamespaceSet where, PodSurvey survey,
                   scaling::Census* census);

}  // namespace autoscaler::runners
