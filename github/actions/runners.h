#pragma once

#include <cstdint>
#include <optional>

#include "github/actions/listing_cache.h"
#include "github/actions/runner_groups.h"

// The self-hosted runners of a scope.
namespace autoscaler::github {

// Each scope's runners, sorted by name. Everything that lists them goes through this. `client` must
// outlive it.
class RunnerCache : public ListingCache<Scope, std::vector<Runner>, Listing<Runner>> {
 public:
  static constexpr std::size_t page_size = 100;

  RunnerCache(Loop& loop, Client& client);
};

struct RegistrationToken {
  Secret value;
  Timestamp expires;
};
Task<ApiResult<RegistrationToken>> fetch_registration_token(Client* client, Scope scope);

struct JitRequest {
  RunnerName name;
  GroupId group;
  std::vector<Label> labels;  // GitHub adds none.
  std::string work_folder;
};
struct JitConfig {
  RunnerId id;
  Secret value;  // Good for one start of that runner alone.
};
// Registers an ephemeral runner, as offline. It fails with 409 if the name is taken.
Task<ApiResult<JitConfig>> generate_jit_config(Client* client, Scope scope, JitRequest request);

// As it is now, and not as a cached list has it.
Task<ApiResult<std::optional<Runner>>> find_runner(Client* client, Scope scope, RunnerName name);

enum class Removal : std::uint8_t {
  removed,
  absent,     // Or these credentials cannot see the scope.
  busy,       // It has a job, and stays.
  postponed,  // It was not asked, since these credentials have written too much in the last minute.
};

Task<ApiResult<Removal>> remove_runner(Client* client, Scope scope, RunnerId id);

}  // namespace autoscaler::github
