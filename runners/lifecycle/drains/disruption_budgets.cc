#include "runners/lifecycle/drains/disruption_budgets.h"

#include "common/log.h"
#include "k8s/codec.h"
#include "k8s/resources.h"
#include "runners/lifecycle/names.h"

namespace autoscaler::runners {
namespace {

using json::Object;

constexpr Duration refused_interval = 1min;
// Two budgets for one pod would fail its eviction, so the kinds share one. Each removes only what
// it has made, and another that needs it then makes it again.
constexpr const char* maker_label = "runner-autoscaler.dev/made-for";

k8s::ObjectKey budget_in(const k8s::Namespace& ns) {
  return {ns, k8s::ObjectName(std::string(disruption_budget_name))};
}

// maxUnavailable and percentages need an owner that has a scale subresource, which ours lack. A
// number that is never reached works for any pod, and for one that is not Ready too.
json::Text budget_manifest(std::string_view maker) {
  constexpr int more_than_there_are = 1'000'000;
  const Object labels{{"app.kubernetes.io/managed-by", k8s::field_manager}, {maker_label, maker}};
  const Object selector{{"matchLabels", Object{{mark::busy_label, "true"}}}};
  return Object{{"metadata", Object{{"name", disruption_budget_name}, {"labels", labels}}},
                {"spec", Object{{"minAvailable", more_than_there_are}, {"selector", selector}}}};
}

}  // namespace

DisruptionBudgets::DisruptionBudgets(Parts parts, k8s::Gate& gate,
                                     const k8s::NamespaceSet& namespaces, std::string_view maker,
                                     bool is_wanted)
    : parts_(parts),
      maker_(maker),
      budgets_(parts.loop, parts.client,
               {.resource = k8s::disruption_budget_resource,
                .namespaces = namespaces,
                .optional = true,
                .name = budget_in({}).name,
                .best_effort = !is_wanted,
                .metadata_only = true},
               decode),
      controller_(parts.loop, {"protect busy runners", 1, "budget"},
                  std::bind_front(&DisruptionBudgets::step, this)) {
  controller_.watches(budgets_.changed).gated_by(gate);
}

DisruptionBudgets::Budget DisruptionBudgets::decode(json::Value object) {
  auto budget = k8s::with_metadata<Budget>(object);
  budget.maker = object["metadata"]["labels"][maker_label].text();
  return budget;
}

void DisruptionBudgets::set(const scaling::PoolId& pool, bool is_protected) {
  auto& pools = pools_[pool.key.ns];
  if (is_protected ? pools.insert(pool).second : pools.erase(pool) > 0) {
    controller_.add(budget_in(pool.key.ns));
  }
  if (pools.empty()) {
    pools_.erase(pool.key.ns);
  }
}

void DisruptionBudgets::begin_term() {
  knows_all_pools_ = true;
  for (const k8s::ObjectKey& key : budgets_.keys()) {
    controller_.add(key);
  }
}

void DisruptionBudgets::end_term() {
  knows_all_pools_ = false;
  pools_.clear();
}

Task<k8s::StepResult> DisruptionBudgets::step(k8s::ObjectKey key) {
  co_await budgets_.synced().wait();
  const auto budget = budgets_.find(key);
  const bool is_wanted = pools_.contains(key.ns);
  if (!knows_all_pools_ || is_wanted == (budget != nullptr) ||
      (budget && budget->maker != maker_) || parts_.terminating.has(key.ns)) {
    co_return k8s::Done{};
  }
  if (budgets_.unavailable()) {
    co_return k8s::Later{refused_interval};
  }
  const auto written =
      co_await (budget ? parts_.writer.remove(&budgets_, *budget, {})
                       : parts_.writer.create(&budgets_, key, budget_manifest(maker_)));
  if (written || written.error().already_exists) {
    co_return k8s::Done{};
  }
  if (!written.error().is_refusal()) {
    co_return written.error();
  }
  if (!parts_.terminating.learn(key.ns, written.error()) && !std::exchange(has_warned_, true)) {
    log::warn("doing without a kind",
              {{"kind", budgets_.resource().plural},
               {"cause", "a drain will not wait for jobs: " + written.error().message}});
  }
  co_return k8s::Later{refused_interval};
}

}  // namespace autoscaler::runners
