#include "scaling/hra/autoscaler/undriven_targets.h"

namespace autoscaler::scaling::hra {

UndrivenTargets::UndrivenTargets(Manager& manager, const Pools& pools, k8s::Gate& gate)
    : targets_(manager.targets()), pools_(pools) {
  for (const TargetKind& each : targets_.kinds()) {
    // Its own module knows its count.
    if (each.scales_itself) {
      continue;
    }
    const k8s::Kind kind = each.resource.kind;
    const auto describe_one = [this, kind](const k8s::ObjectKey& key) {
      return describe({kind, key});
    };
    rations_.try_emplace(kind, manager, targets_.store(kind), gate, describe_one)
        .first->second.changed.subscribe(
            [this, kind](const k8s::ObjectKey& key) { targets_.load_changed.emit({kind, key}); });
  }
  targets_.changed.subscribe(std::bind_front(&UndrivenTargets::review, this));
  targets_.load_changed.subscribe(std::bind_front(&UndrivenTargets::review, this));
  targets_.busy_counted.subscribe([this](const TargetRef& ref, int busy) {
    if (rations_.contains(ref.kind) && targets_.find(ref)) {
      busy_[ref] = busy;
      claim(ref);
    }
  });
  targets_.awaits_ceiling = [this](const TargetRef& ref) {
    return rations_.contains(ref.kind) && rations_.at(ref.kind).awaits_ceiling(ref.key);
  };
}

bool UndrivenTargets::idle() const {
  return std::ranges::all_of(rations_, [](const auto& each) { return each.second.idle(); });
}

std::optional<RationedPool> UndrivenTargets::describe(const TargetRef& ref) const {
  const auto target = targets_.find(ref);
  const PoolState* owner = pools_.owner_of(ref);
  const bool is_driven = pools_.drives(ref);
  // Its own ceiling stays until its HRA has set a count within the budgets.
  if (!target || (is_driven && (!target->ceiling || !owner->replicas))) {
    return std::nullopt;
  }
  return RationedPool{target->version,
                      owner != nullptr ? owner->hra->labels : target->object_labels,
                      target->ceiling, target->runners, is_driven};
}

void UndrivenTargets::review(const TargetRef& ref) {
  if (const auto rations = rations_.find(ref.kind); rations != rations_.end()) {
    rations->second.review(ref.key);
    claim(ref);
  }
}

void UndrivenTargets::claim(const TargetRef& ref) {
  Rations& rations = rations_.at(ref.kind);
  const auto target = targets_.find(ref);
  if (!target) {
    busy_.erase(ref);
  } else if (rations.applies_to(ref.key)) {
    rations.claim(target->deleting
                      ? fixed_claim(ref.key, busy_[ref])
                      : blind_claim(ref.key, busy_[ref], target->replicas.value_or(1)));
  }
}

}  // namespace autoscaler::scaling::hra
