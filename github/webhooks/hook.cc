#include "github/webhooks/hook.h"

#include <algorithm>

namespace autoscaler::github {

Result<Hook> Hook::parse(std::string_view text) {
  auto parts = split(text, '/');
  if (parts == std::vector<std::string>{"app"}) {
    return Hook{.path = "app/hook"};
  }
  const std::size_t size = parts.size();
  if (((size != 4 || parts[0] != "orgs") && (size != 5 || parts[0] != "repos")) ||
      parts[size - 2] != "hooks" || parse_integer(parts.back()).value_or(0) <= 0 ||
      !std::ranges::all_of(parts, is_valid_name)) {
    return failure(
        "\"{}\" is not a hook; write app, orgs/ORG/hooks/ID or repos/OWNER/REPO/hooks/ID, where ID "
        "ends the address of the webhook's settings page",
        printable(text, 100));
  }
  const Owner owner(parts[1]);
  return Hook{owner, join(parts, "/")};
}

}  // namespace autoscaler::github
