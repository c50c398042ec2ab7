#pragma once

#include <cstdint>
#include <optional>

#include "github/actions/listing_cache.h"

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

enum class Removal : std::uint8_t {
  removed,
  absent,     // Or these credentials cannot see the scope.
  busy,       // It has a job, and stays.
  postponed,  // It was not asked, since these credentials have written too much in the last minute.
};

Task<ApiResult<Removal>> remove_runner(Client* client, Scope scope, RunnerId id);

}  // namespace autoscaler::github
