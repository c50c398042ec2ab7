#pragma once

#include <cstdint>
#include <optional>

#include "common/time.h"
#include "github/types.h"

// What GitHub's lists have said of one runner. Any one list may be late or wrong, so the rules ask
// how long they have agreed.
namespace autoscaler::runners {

// One try at listing a scope's runners, as it bears on one name.
struct Sighting {
  enum class Outcome : std::uint8_t { listed, failed, no_such_scope };

  MonoTime began;
  Timestamp at;
  Outcome outcome = Outcome::listed;
  std::optional<github::Runner> runner;
  Timestamp answered;
};

enum class Listed : std::uint8_t { unknown, no_such_scope, absent, offline, idle, busy };

struct Readings {
  bool is_registered() const { return state >= Listed::offline; }
  // Whether every list that succeeded has said so, from one that began `span` before the latest.
  bool agree_on(Listed wanted, Duration span) const {
    return state == wanted && latest - first >= span;
  }

  MonoTime not_before;  // Lists that began earlier are ignored.
  Listed state = Listed::unknown;
  std::optional<github::RunnerId> id;
  MonoTime first;
  MonoTime latest;
  Timestamp at;         // `latest`, by the wall clock.
  Timestamp answered;   // When that list came.
  bool failed = false;  // The latest try said nothing.
};

// `id` is the runner's, if that is known. Taking one sighting twice changes nothing.
Readings after(Readings readings, const Sighting& sighting, std::optional<github::RunnerId> id);

}  // namespace autoscaler::runners
