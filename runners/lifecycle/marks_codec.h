#pragma once

#include "common/formats/json.h"
#include "common/formats/json_text.h"
#include "runners/lifecycle/pod.h"

// What we store on pods and pools, to and from JSON. Each reader expects the object's metadata to
// have been decoded.
namespace autoscaler::runners {

void read_retirement(json::Value object, Retirable& into);
void read_marks(json::Value object, RunnerPod& into);
void read_pool(json::Value object, PoolObject& into);

// These apply to any version of the object, but not to a later object of its name.
json::Text marks_patch(const RunnerPod& pod, const Marks& marks, Timestamp now);
// The annotations that take from a pod what may be of the one that it was restored from.
json::Object without_stale_marks(const RunnerPod& pod);
// For an annotation.
json::Object encode_registration(const RegistrationScope& registration);
std::optional<RegistrationScope> decode_registration(const k8s::Namespace& ns, json::Value fields);

json::Text add_leftover(const PoolObject& pool, const Leftover& leftover);
json::Text remove_leftover(const PoolObject& pool, const k8s::Uid& pod);

}  // namespace autoscaler::runners
