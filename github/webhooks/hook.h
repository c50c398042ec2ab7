#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/result.h"
#include "github/types.h"

namespace autoscaler::github {

// A webhook that has a delivery log.
struct Hook {
  // Reads "app", "orgs/ORG/hooks/ID" or "repos/OWNER/REPO/hooks/ID".
  static Result<Hook> parse(std::string_view text);

  std::optional<Owner> owner;  // Absent for the App's own hook.
  std::string path;            // From the API's root, escaped.
};

}  // namespace autoscaler::github
