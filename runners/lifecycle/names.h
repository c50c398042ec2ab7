#pragma once

#include <string_view>

// The labels and annotations of a runner's life. Those that lack our prefix are ARC's, so that
// either program can go on with the other's pods.
namespace autoscaler::runners::mark {

inline constexpr const char* id = "actions-runner/id";
inline constexpr const char* retired = "actions-runner/unregistration-request-timestamp";
inline constexpr const char* refused = "actions-runner/unregistration-failure-message";
inline constexpr const char* unregistered = "actions-runner/unregistration-complete-timestamp";

inline constexpr const char* issued_id = "runner-autoscaler.dev/runner-id";
inline constexpr const char* busy_since = "runner-autoscaler.dev/busy-since";
inline constexpr const char* job_id = "runner-autoscaler.dev/job-id";
inline constexpr const char* job_ended = "runner-autoscaler.dev/job-ended";

inline constexpr const char* busy_label = "runner-autoscaler.dev/busy";
inline constexpr const char* job_name = "runner-autoscaler.dev/job";
// It lists what we added to protect the pod, which is all that we may take away.
inline constexpr const char* protection = "runner-autoscaler.dev/protection";

// These two are on a pool. The second is followed by a pod's uid.
inline constexpr const char* protect = "runner-autoscaler.dev/protect";
inline constexpr std::string_view leftover_prefix = "leftover.runner-autoscaler.dev/";
// It keeps a pool until its runners have left.
inline constexpr const char* drain_finalizer = "runner-autoscaler.dev/drain";

}  // namespace autoscaler::runners::mark
