#include "k8s/cache/stores.h"

#include <algorithm>

#include "common/async/blocking.h"

namespace autoscaler::k8s {

Task<> list_anew(Stores stores) {
  std::ranges::for_each(stores, &ObjectStore::start);
  for (const ObjectStore* store : stores) {
    co_await store->synced().wait();
  }
}

Result<> list_now(Loop& loop, const Stores& stores) {
  constexpr Duration patience = 2min;
  std::ranges::for_each(stores, &ObjectStore::start);
  for (const ObjectStore* store : stores) {
    block_until(
        loop, [store] { return store->synced().is_set() || !store->problem().empty(); }, patience);
    if (!store->synced().is_set()) {
      return store->problem().empty()
                 ? failure("the API server has not listed the {}", store->resource().plural)
                 : Error{store->problem()};
    }
  }
  return Ok{};
}

std::string problem_of(const Stores& stores) {
  const auto failing = std::ranges::find_if(
      stores, [](const ObjectStore* store) { return !store->problem().empty(); });
  return failing != stores.end() ? (*failing)->problem() : "";
}

}  // namespace autoscaler::k8s
