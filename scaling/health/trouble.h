#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/time.h"

namespace autoscaler::scaling {

// Why a pool's jobs wait, or would. Causes that hide others come first.
enum class Cause : std::uint8_t {
  configuration,
  webhook_secret,
  github,
  quota,
  policy,
  not_created,
  unschedulable,
  image_pull,
  init_container,
  not_starting,
  runner_failing,
  not_registering,
  no_pods,
  not_taken,
  budget,
  full,
};

// As metrics and JSON have them. docs/troubleshooting.md explains each.
inline constexpr auto cause_names = std::to_array<std::string_view>(
    {"Configuration", "WebhookSecret", "GitHub", "Quota", "Policy", "NotCreated", "Unschedulable",
     "ImagePull", "InitContainer", "NotStarting", "RunnerFailing", "NotRegistering", "NoPods",
     "NotTaken", "Budget", "Full"});
static_assert(cause_names.size() == static_cast<std::size_t>(Cause::full) + 1);

inline std::string_view name_of(Cause cause) {
  return cause_names.at(static_cast<std::size_t>(cause));
}

struct Trouble {
  // Nothing is broken then: the pool is only as large as it was told to be.
  bool is_a_limit() const { return cause >= Cause::budget; }
  // Whether the two are one trouble, though they may name other pods.
  bool is_like(const Trouble& other) const {
    return cause == other.cause && (cause != Cause::configuration || message == other.message);
  }

  Cause cause = Cause::configuration;
  std::string message;
  std::string fix;  // A module may leave it empty, for the cause's usual one.
};

struct WaitingJob {
  std::string name;  // Such as "acme/app#123".
  Timestamp since;

  bool operator==(const WaitingJob&) const = default;
};

struct RunnerCounts {
  int total() const { return starting + idle + busy; }

  int starting = 0;  // From its pod's creation until it has registered.
  int idle = 0;
  int busy = 0;
};

}  // namespace autoscaler::scaling
