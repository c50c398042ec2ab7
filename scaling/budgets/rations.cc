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
    budgets_.put(id_of(pool), std::nullopt);
  } else {
    const bool is_heeded = has_ceiling && !gate_.rival_is_running();
    budgets_.put(id_of(pool),
                 BudgetedPool{std::move(found->labels),
                              {{&store_, pool, found->version,
                                is_heeded ? found->ceiling->replicas : found->runners}},
                              claims_.contains(pool)});
  }
  if (has_ceiling || awaiting_.contains(pool) || applies_to(pool)) {
    controller_.add(pool);
  }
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

bool Rations::awaits_ceiling(const k8s::ObjectKey& pool) {
  const auto [known, budgets] = budgets_.budgets_of(id_of(pool));
  const bool awaits =
      !known || (!budgets.empty() && !describe_(pool).value_or(RationedPool()).ceiling);
  if (awaits) {
    awaiting_.insert(pool);
  }
  return awaits;
}

Task<k8s::StepResult> Rations::step(k8s::ObjectKey key) {
  co_await store_.wait_for_turn(key);
  const auto [known, budgets] = budgets_.budgets_of(id_of(key));
  if (!known) {
    co_return k8s::Done{};
  }
  if (budgets.empty() && claims_.erase(key) > 0) {
    review(key);
  }
  const auto pool = describe_(key);
  const bool lacks_claim = !budgets.empty() && !claims_.contains(key);
  if (lacks_claim || ((budgets.empty() || (pool && pool->ceiling)) && awaiting_.erase(key) > 0)) {
    changed.emit(key);
  }
  if (!pool || lacks_claim) {
    co_return k8s::Done{};
  }
  std::optional<Ceiling> ceiling;
  if (!budgets.empty()) {
    ceiling = budgets_.ceiling_for(id_of(key), claims_.at(key));
    if (!ceiling) {
      co_return k8s::Done{};
    }
    budgets_.expect(id_of(key), ceiling->replicas);
  }
  if (ceiling == pool->ceiling) {
    co_return k8s::Done{};
  }
  const auto written = co_await gate_.patch(&store_, key, ceiling_patch(pool->version, ceiling));
  writes_.count(places_writes, written);
  co_return k8s::result_of(written);
}

}  // namespace autoscaler::scaling
