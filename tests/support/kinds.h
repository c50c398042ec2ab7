#pragma once

#include "runners/summerwind/names.h"
#include "runners/summerwind/targets.h"
#include "scaling/hra/codec.h"

// ARC's kinds, as tests name and read them.
namespace autoscaler {

namespace hra = scaling::hra;
namespace summerwind = runners::summerwind;

namespace test {

namespace kinds = summerwind::kinds;

inline const scaling::TargetKind& target_kind(k8s::Kind kind) {
  return kind == kinds::runner_set ? summerwind::runner_set_target
                                   : summerwind::runner_deployment_target;
}

inline scaling::Target decode_runner_deployment(json::Value object) {
  return summerwind::runner_deployment_target.decode(object);
}

// With the kind of its target.
inline hra::Hra read_hra(json::Value object) {
  hra::Hra decoded = hra::decode_hra(object);
  decoded.target.kind = target_kind(k8s::Kind(hra::target_kind_in(object))).resource.kind;
  return decoded;
}

}  // namespace test
}  // namespace autoscaler
