#include "scaling/budgets/rations.h"

namespace autoscaler::scaling {
namespace {

constexpr std::size_t max_concurrent_writes = 8;

}  // namespace

Rations::Rations(Manager& manager, k8s::ObjectStore& store, k8s::Gate& gate, Describe describe)
    : budgets_(manager.budgets()),
      writes_(manager.writes()),
      store_(store),
      gate_(gate),
      describe_(std::move(describe)),
      controller_(manager.loop(), {"write a pool's places", max_concurrent_writes},
                  std::bind_front(&Rations::step, this)) {
  writes_.successes.try_emplace(places_writes, 0);
  store.changed.subscribe(std::bind_front(&Rations::review, this));
  gate.changed.subscribe([this] {
    claims_.clear();
    granted_.clear();
    std::ranges::for_each(store_.keys(), std::bind_front(&Rations::review, this));
  });
  controller_.watches(budgets_.changed, store.resource().kind)
      .gated_by(gate)
      .requeues_each_term([this] { return store_.keys(); });
}

void Rations::review(const k8s::ObjectKey& pool) {
  auto found = describe_(pool);
  const bool has_ceiling = found && found->ceiling;
  if (!found || found->is_driven) {
    claims_.erase(pool);
    granted_.erase(pool);
    budgets_.put(id_of(pool), std::nullopt);
  } else {
    const BudgetedPool::Target target{&store_, pool, found->version, places_held(pool, *found)};
    budgets_.put(id_of(pool), BudgetedPool{std::move(found->labels), target, claims_.contains(pool),
                                           found->is_counted || !gate_.is_open()});
  }
  if (has_ceiling || awaiting_.contains(pool) || applies_to(pool)) {
    controller_.add(pool);
  }
}

void Rations::recount(const k8s::ObjectKey& pool) {
  if (!claims_.contains(pool)) {
    review(pool);
  }
}

int Rations::places_held(const k8s::ObjectKey& key, const RationedPool& pool) const {
  if (!pool.ceiling || gate_.rival_is_running()) {
    return pool.runners;
  }
  return granted_.contains(key) ? pool.ceiling->replicas
                                : std::min(pool.ceiling->replicas, pool.runners);
}

bool Rations::applies_to(const k8s::ObjectKey& pool) const {
  return !budgets_.budgets_of(id_of(pool)).budgets.empty();
}

void Rations::claim(Claim claim) {
  const k8s::ObjectKey pool = claim.pool;
  if (gate_.is_open() && (!claims_.contains(pool) || claims_.at(pool) != claim)) {
    claims_[pool] = std::move(claim);
    review(pool);
  }
}

bool Rations::must_wait(const k8s::ObjectKey& pool) const {
  const auto [known, budgets] = budgets_.budgets_of(id_of(pool));
  if (budgets.empty()) {
    return !known;
  }
  const auto stored = describe_(pool).value_or(RationedPool()).ceiling;
  return !known || !stored || !granted_.contains(pool) || stored->replicas > granted_.at(pool);
}

bool Rations::awaits_ceiling(const k8s::ObjectKey& pool) {
  const bool awaits = must_wait(pool);
  if (awaits) {
    awaiting_.insert(pool);
  }
  return awaits;
}

Task<k8s::StepResult> Rations::step(k8s::ObjectKey key) {
  co_await store_.wait_for_turn(key);
  if (!budgets_.budgets_of(id_of(key)).known) {
    co_return k8s::Done{};
  }
  if (!applies_to(key) && claims_.erase(key) > 0) {
    granted_.erase(key);
    review(key);
  }
  if (applies_to(key) && !claims_.contains(key)) {
    changed.emit(key);
    co_return k8s::Done{};
  }
  auto result = co_await grant(key);
  if (!must_wait(key) && awaiting_.erase(key) > 0) {
    changed.emit(key);
  }
  co_return result;
}

Task<k8s::StepResult> Rations::grant(k8s::ObjectKey key) {
  const auto pool = describe_(key);
  if (!pool) {
    co_return k8s::Done{};
  }
  std::optional<Ceiling> ceiling;
  if (applies_to(key)) {
    ceiling = budgets_.ceiling_for(id_of(key), claims_.at(key));
    if (!ceiling) {
      co_return k8s::Done{};
    }
    budgets_.expect(id_of(key), ceiling->replicas);
    if (granted_.insert_or_assign(key, ceiling->replicas).second) {
      review(key);
    }
  }
  if (ceiling == pool->ceiling) {
    co_return k8s::Done{};
  }
  const auto written = co_await gate_.patch(&store_, key, ceiling_patch(pool->version, ceiling));
  writes_.count(places_writes, written);
  co_return k8s::result_of(written);
}

}  // namespace autoscaler::scaling
