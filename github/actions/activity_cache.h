#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "common/async/future.h"
#include "github/listing.h"

namespace autoscaler::github {

// What pull metrics ask about: the runners of a scope, and the active jobs of a repository. All who
// ask in one round share one listing, or its failure. `client` must outlive it, and it must outlive
// its callers' waits.
class ActivityCache {
 public:
  template <typename Item>
  using Answer = ApiResult<std::shared_ptr<const std::vector<Item>>>;

  ActivityCache(Loop& loop, Client& client) : loop_(loop), client_(client) {}

  // `round` is when the caller's round began. An answer from before then is not used.
  Task<Answer<Runner>> runners(Scope scope, MonoTime round);
  Task<Answer<ActiveJob>> jobs(Repository repository, MonoTime round);

 private:
  template <typename Item>
  struct Shared {
    MonoTime asked = MonoTime::min();
    std::optional<Answer<Item>> answer;
    SingleFlight<Answer<Item>> flight;
  };
  struct Runners : Shared<Runner> {
    Listing<Runner> listing;
  };
  struct Jobs : Shared<ActiveJob> {
    std::map<std::string_view, Listing<RunId>> runs_by_status;
    std::map<RunId, Listing<ActiveJob>> jobs_by_run;
  };

  template <typename Item, typename List>
  Task<Answer<Item>> share(Shared<Item>* shared, MonoTime round, List list);
  template <typename Item>
  static Task<Answer<Item>> keep(Shared<Item>* shared, Task<Answer<Item>> listing);
  Task<Answer<Runner>> list_runners(Scope scope);
  Task<Answer<ActiveJob>> list_jobs(Repository repository);
  void forget_unused(MonoTime round);

  Loop& loop_;
  Client& client_;
  MonoTime round_ = MonoTime::min();
  std::map<Scope, Runners> runners_;
  std::map<Repository, Jobs> jobs_;
};

}  // namespace autoscaler::github
