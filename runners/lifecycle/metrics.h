// The metrics that every kind of runner has a part in.
#pragma once

#include <span>

#include "k8s/controller/writer.h"
#include "runners/lifecycle/event_recorder.h"
#include "runners/lifecycle/rules/sizing.h"
#include "scaling/reports/metrics.h"

namespace autoscaler::runners {

void count_runners(scaling::Metrics& metrics, const PoolId& pool, std::span<const Member> members);
void collect_shared(scaling::Metrics& metrics, const EventRecorder& events,
                    const k8s::Writer& writer);

}  // namespace autoscaler::runners
