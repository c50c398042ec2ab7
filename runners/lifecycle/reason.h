#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace autoscaler::runners {

// What can happen to a pool's runners. The page of each kind in docs/ explains its own.
enum class Reason : std::uint8_t {
  runner_created,
  runner_retired,
  rolling_out,
  waiting_for_job,
  invalid_spec,
  unknown_field,
  no_registration_token,
  failed_create,
  runner_not_starting,
  never_registered,
  runner_failed,
  runner_unhealthy,
  job_interrupted,
  failed_unregister,
  volume_not_reused,
  not_listening,
  taken_over,
  deletion_waits,
  scaling,
  falling_back,
  fallback_ended,
  processing_error,
};

// As Events and metrics have them.
inline constexpr auto reason_names = std::to_array<std::string_view>({"RunnerCreated",
                                                                      "RunnerRetired",
                                                                      "RollingOut",
                                                                      "WaitingForJob",
                                                                      "InvalidSpec",
                                                                      "UnknownField",
                                                                      "NoRegistrationToken",
                                                                      "FailedCreate",
                                                                      "RunnerNotStarting",
                                                                      "NeverRegistered",
                                                                      "RunnerFailed",
                                                                      "RunnerUnhealthy",
                                                                      "JobInterrupted",
                                                                      "FailedUnregister",
                                                                      "VolumeNotReused",
                                                                      "NotListening",
                                                                      "TakenOver",
                                                                      "DeletionWaits",
                                                                      "Scaling",
                                                                      "FallingBack",
                                                                      "FallbackEnded",
                                                                      "ProcessingError"});
static_assert(reason_names.size() == static_cast<std::size_t>(Reason::processing_error) + 1);

inline std::string_view name_of(Reason reason) {
  return reason_names.at(static_cast<std::size_t>(reason));
}

}  // namespace autoscaler::runners
