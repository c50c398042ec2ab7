#pragma once

#include <span>

#include "common/formats/json.h"
#include "runners/summerwind/views.h"
#include "scaling/rules/target.h"

// From JSON to the views. As in k8s/codec.h, decoding cannot fail.
namespace autoscaler::runners::summerwind {

// Its template gains `common_labels`, unless it is a RunnerReplicaSet's, which has them already.
Workload decode_workload(json::Value object, Kind kind,
                         std::span<const github::Label> common_labels);

struct FieldWriter {
  std::string manager;
  std::optional<Timestamp> time;
};
// Who last set its replicas, if that is on record and was not this program.
FieldWriter other_writer_of_replicas(json::Value object);

Runner decode_runner(json::Value object);
StatefulSet decode_stateful_set(json::Value object);
Pod decode_pod(json::Value object);
scaling::RunnerState decode_runner_state(json::Value pod_or_runner);
TokenSecret decode_token_secret(json::Value object);
VolumeClaim decode_volume_claim(json::Value object);
Volume decode_volume(json::Value object);

}  // namespace autoscaler::runners::summerwind
