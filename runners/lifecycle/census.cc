#include "runners/lifecycle/census.h"

#include "k8s/codec.h"
#include "k8s/resources.h"
#include "scaling/health/diagnosis.h"

namespace autoscaler::runners {

using scaling::Cause;

void count_pod(scaling::PoolCensus& census, const RunnerPod& pod, bool is_busy, bool is_missing) {
  if (pod.stopped) {
    if (scaling::cause_of_holdup(pod.ending) == Cause::init_container) {
      census.add(Cause::init_container, {pod.key, pod.ending, pod.created});
    }
  } else if (is_busy) {
    ++census.runners.busy;
  } else if (pod.deleting) {
    return;
  } else if (!pod.started) {
    ++census.runners.starting;
    census.add(scaling::cause_of_holdup(pod.trouble),
               {pod.key, pod.trouble, pod.bound.value_or(pod.created)});
  } else if (is_missing) {
    ++census.runners.starting;
    census.add(Cause::not_registering, {pod.key, "", *pod.started + pod.start_delay});
  } else {
    ++census.runners.idle;
  }
}

void count_marked_pod(scaling::PoolCensus& census, const RunnerPod& pod) {
  const Marks& marks = pod.marks;
  count_pod(census, pod, marks.busy_since && !marks.job_ended,
            !marks.id && !marks.busy_since && !pod.issued_id && pod.registration &&
                !pod.runner_name.empty());
}

Task<> survey_pods(scaling::Manager* manager, k8s::NamespaceSet where, PodSurvey survey,
                   scaling::Census* census) {
  if (census->kinds.contains(survey.kind)) {
    co_return;
  }
  std::map<scaling::PoolId, scaling::PoolCensus> pools;
  const auto count = [&](json::Value pod) {
    const k8s::ObjectName pool(pod["metadata"]["labels"][survey.label].text());
    survey.count(pools[{survey.kind, {k8s::key_of(pod).ns, pool}}], pod);
  };
  if (!co_await manager->kubernetes().list_in(k8s::pod_resource, where, count,
                                              {.selectors = {survey.label}, .from_cache = true})) {
    co_return;
  }
  census->pools.merge(pools);
  if (where.is_all()) {
    census->kinds.insert(survey.kind);
  }
  for (const k8s::Namespace& ns : where.each()) {
    census->namespaces.emplace(survey.kind, ns);
  }
}

}  // namespace autoscaler::runners
