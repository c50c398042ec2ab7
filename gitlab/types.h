#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/strong_types.h"
#include "common/time.h"

namespace autoscaler::gitlab {

using RunnerId = Id<struct GitLabRunnerIdTag>;
using SystemId = Name<struct SystemIdTag>;  // Of one gitlab-runner process.
using OptionsHash = Name<struct OptionsHashTag>;

// What a runner is created with. GitLab has a default for whatever is empty.
struct Options {
  // No update can change these.
  bool has_home_of(const Options& other) const {
    return runner_type == other.runner_type && group_id == other.group_id &&
           project_id == other.project_id;
  }
  bool operator==(const Options&) const = default;

  std::string runner_type;
  std::optional<std::int64_t> group_id;
  std::optional<std::int64_t> project_id;
  std::string description;
  std::optional<bool> paused;
  std::optional<bool> locked;
  std::optional<bool> run_untagged;
  std::vector<std::string> tag_list;
  std::string access_level;
  std::optional<std::int64_t> maximum_timeout;
  std::string maintenance_note;
};

struct RunnerToken {
  RunnerId id;  // A reset does not tell it.
  Secret value;
  std::optional<Timestamp> expires;
};

}  // namespace autoscaler::gitlab
