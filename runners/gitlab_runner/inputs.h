#pragma once

#include <map>
#include <vector>

#include "common/http/route.h"
#include "runners/gitlab_runner/views.h"

namespace autoscaler::runners::gitlab_runner {

// What one entry's Secrets hold now.
struct EntryInput {
  bool is_sound() const { return !is_refused && token && extra; }
  bool may_take_jobs() const { return !is_refused && !lacks_rights; }

  bool lacks_rights = false;    // Its manager would take jobs, and fail to make their pods.
  bool is_refused = false;      // A flag forbids it, so it is not served.
  std::optional<Secret> token;  // This and the next are absent if they cannot be used.
  std::optional<Secret> extra;  // JSON.
};

// The same for a pool.
struct Inputs {
  std::map<EntryName, EntryInput> entries;
  std::optional<std::string> authorities;  // Absent if they cannot be used.
  bool has_environment = true;             // False if env-from cannot be.
  std::string environment_version;
  std::optional<http::Route::Proxies> proxies;
  std::vector<Problem> problems;
};

}  // namespace autoscaler::runners::gitlab_runner
