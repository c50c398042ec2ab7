#include "runners/evryfs/flags.h"

#include <algorithm>

#include "runners/evryfs/names.h"
#include "runners/lifecycle/flags.h"

namespace autoscaler::runners::evryfs {

std::vector<Flag> flag_table() {
  constexpr std::string_view group = "evryfs";
  return with_life_flags({
      {group, "delete-evicted-pods", "", "true",
       "Delete a pool's evicted pods; on unless it is =false", "GARO_DELETE_EVICED_PODS"},
      {group, "github-app-integration-id", "ID", "", "The same as --github-app-id",
       "GITHUB_APP_INTEGRATION_ID"},
      {group, "github-v3-api-url", "URL", "", "The same as --github-url", "GITHUB_V3_API_URL"},
      {group, "evryfs-watch-namespace", "LIST", "", "The same as --watch-namespace",
       "WATCH_NAMESPACE"},
      {group, "health-probe-addr", "ADDRESS", "", "The same as --webhook-addr"},
      scaling::lease_flag_for(original, group),
  });
}

// Other programs' pods have variables of these names, so they count only with this controller.
void translate_flags(Flags& flags) {
  if (std::ranges::count(split(flags["controllers"].value, ','), controller_name.str()) == 0) {
    return;
  }
  for (const auto& [theirs, ours] : {std::pair{"github-app-integration-id", "github-app-id"},
                                     {"github-v3-api-url", "github-url"},
                                     {"evryfs-watch-namespace", "watch-namespace"},
                                     {"health-probe-addr", "webhook-addr"}}) {
    if (flags[theirs].is_set() && !flags[ours].is_set()) {
      flags.settings[ours] = flags[theirs];
    }
  }
}

Result<Settings> read_settings(const Flags& flags) {
  auto life = read_life_settings(flags);
  if (!life) {
    return life.error();
  }
  const auto deletes = flags["delete-evicted-pods"].as_switch();
  if (!deletes) {
    return deletes.error();
  }
  const auto lease =
      scaling::read_lease_flag(flags[std::string(original.lease_flag)], original.lease);
  if (!lease) {
    return lease.error();
  }
  return Settings{*life, *deletes, *lease};
}

}  // namespace autoscaler::runners::evryfs
