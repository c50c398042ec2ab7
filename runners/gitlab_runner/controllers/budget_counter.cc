#include "runners/gitlab_runner/controllers/budget_counter.h"

namespace autoscaler::runners::gitlab_runner {

BudgetCounter::BudgetCounter(scaling::Manager& manager, Inventory& inventory)
    : loop_(manager.loop()), budgets_(manager.budgets()), inventory_(inventory) {
  const auto recount = [this](const auto&) {
    if (!std::exchange(is_due_, true)) {
      loop_.spawn(count_soon());
    }
  };
  inventory.changed.subscribe(std::bind_front(&BudgetCounter::count, this));
  inventory.jobs_changed.subscribe(recount);
  // No budget raises a pool before the first lists are in, and then these must be there.
  loop_.spawn([](BudgetCounter* self, Latch ready) -> Task<> {
    co_await ready.wait();
    for (const PoolPtr& pool : self->inventory_.pools()) {
      self->count(pool->id());
    }
  }(this, manager.ready()));
}

void BudgetCounter::count(const PoolId& id) {
  const PoolPtr pool = inventory_.find(id);
  if (!pool) {
    budgets_.put(id, std::nullopt);
    return;
  }
  const int pods = static_cast<int>(inventory_.jobs_of(*pool).size());
  budgets_.put(id,
               scaling::BudgetedPool{pool->labels, {{nullptr, pool->key, pool->version, pods}}});
}

// Any pool may own a pod, so a burst of them shares one count.
Task<> BudgetCounter::count_soon() {
  co_await loop_.sleep(250ms);
  is_due_ = false;
  for (const PoolPtr& pool : inventory_.pools()) {
    count(pool->id());
  }
}

}  // namespace autoscaler::runners::gitlab_runner
