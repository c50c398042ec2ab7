#include "scaling/budgets/budgets.h"

#include <algorithm>

namespace autoscaler::scaling {
namespace {

constexpr std::size_t max_concurrent_budgets = 8;

// A target that names no count has one replica.
int replicas_of(const std::optional<BudgetedPool::Target>& target) {
  return target ? std::max(target->replicas.value_or(1), 0) : 0;
}

}  // namespace

Budgets::Budgets(Loop& loop, k8s::Client& client, k8s::Gate& gate, const Latch& pools_ready,
                 WriteCounts& writes)
    : loop_(loop),
      pools_ready_(pools_ready),
      selection_(loop, client, pools_ready),
      statuses_(loop, selection_.store(), gate, writes),
      term_began_(loop.now()),
      controller_(loop, {"share out a budget", max_concurrent_budgets, "budget"},
                  std::bind_front(&Budgets::step, this)) {
  selection_.changed.subscribe(std::bind_front(&Budgets::on_selection_change, this));
  selection_.store().changed.subscribe(
      [this](const k8s::ObjectKey& budget) { groups_[budget].shared_out = false; });
  gate.changed.subscribe([this] { begin_term(); });
  controller_.watches(selection_.store().changed)
      .gated_by(gate, [this](const k8s::ObjectKey& budget) { forget_if_gone(budget); });
}

void Budgets::put(const PoolId& pool, std::optional<BudgetedPool> state) {
  if (state) {
    pools_.insert_or_assign(pool, std::move(*state));
  } else {
    pools_.erase(pool);
  }
  assign(pool);
}

BudgetSelection::Choice Budgets::budget_of(const PoolId& pool) const {
  const auto found = pools_.find(pool);
  return found != pools_.end() ? selection_.choose(pool.key.ns, found->second.labels)
                               : BudgetSelection::Choice{.known = true};
}

std::optional<Ceiling> Budgets::ceiling_for(const PoolId& pool, Claim claim) {
  const k8s::ObjectKey& budget = budget_of_.at(pool);
  Group& group = groups_.at(budget);
  Member& member = group.members.at(pool);
  if (member.claim != claim) {
    member.claim = std::move(claim);
    group.shared_out = false;
    controller_.add(budget);
  }
  if (!share_out(budget, group)) {
    member.told.reset();
    return std::nullopt;
  }
  // Only a raise depends on the others, of which there may be a thousand.
  const bool rises = member.share > target_of(pool)->replicas;
  member.told = rises ? ceiling_of(pool, group, use_of(group)) : member.share;
  return Ceiling{budget.name, *member.told};
}

void Budgets::expect(const PoolId& pool, int replicas) {
  const BudgetedPool::Target& target = target_of(pool).value();
  const auto budget = budget_of_.find(pool);
  if (budget == budget_of_.end() || replicas <= target.replicas.value_or(0)) {
    return;
  }
  std::optional<Raise>& raise = groups_.at(budget->second).members.at(pool).raise;
  const int earlier = raise && raise->version == target.version ? raise->replicas : 0;
  raise = {target.version, std::max(earlier, replicas), loop_.now() + k8s::Client::write_timeout};
  controller_.add(budget->second);
}

void Budgets::on_selection_change(const k8s::Namespace& ns) {
  for (auto it = pools_.lower_bound({.key = {.ns = ns}});
       it != pools_.end() && (ns.empty() || it->first.key.ns == ns); ++it) {
    assign(it->first);
    changed.emit(it->first);
  }
}

// Moves the pool to the budget that selects it.
void Budgets::assign(const PoolId& pool) {
  const auto [known, budget] = budget_of(pool);
  if (!known) {
    undecided_.insert(pool);
  } else if (undecided_.erase(pool) > 0 && undecided_.empty()) {
    for (const auto& [key, group] : groups_) {
      controller_.add(key);
    }
  }
  if (const auto old = budget_of_.find(pool); old != budget_of_.end() && old->second != budget) {
    Group& group = groups_.at(old->second);
    group.members.erase(pool);
    group.shared_out = false;
    controller_.add(old->second);
    budget_of_.erase(old);
  }
  if (!budget) {
    return;
  }
  budget_of_[pool] = *budget;
  Group& group = groups_[*budget];
  const auto [member, joined] = group.members.try_emplace(pool);
  const bool adjustable = pools_.at(pool).adjustable;
  if (!adjustable) {
    // We cannot change what it has, so the others share the rest.
    const int fixed = replicas_of(target_of(pool));
    member->second = {.claim = Claim{pool.key, fixed, fixed, fixed, fixed}};
  }
  group.shared_out = group.shared_out && !joined && adjustable;
  controller_.add(*budget);
}

// By their statuses, so that every replica has the same.
void Budgets::collect(Metrics& metrics) const {
  for (const k8s::ObjectKey& key : selection_.store().keys()) {
    const auto budget = selection_.store().find(key);
    const BudgetStatus status = budget->status.value_or(BudgetStatus());
    const Metrics::Labels labels{{"budget", key.str()}};
    metrics.gauge("budget_concurrent", "How many runners a budget allows.")
        .add(budget->concurrent, labels);
    metrics.gauge("budget_used", "How many of those its pools have.").add(status.used, labels);
    metrics.gauge("budget_waiting", "How many jobs wait for a place in it.")
        .add(status.waiting, labels);
  }
}

void Budgets::begin_term() {
  term_began_ = loop_.now();
  for (auto& [budget, group] : groups_) {
    for (auto& [pool, member] : group.members) {
      member = {.raise = member.raise};
    }
    group.shared_out = false;
    controller_.add(budget);
  }
  on_selection_change({});
}

// Returns whether the shares are known.
bool Budgets::share_out(const k8s::ObjectKey& budget, Group& group) {
  const auto object = selection_.store().find(budget);
  if (group.shared_out || !object || !std::ranges::all_of(group.members, [](const auto& item) {
        return item.second.claim.has_value();
      })) {
    return group.shared_out;
  }
  std::vector<Claim> claims;
  claims.reserve(group.members.size());
  for (const auto& [pool, member] : group.members) {
    claims.push_back(*member.claim);
  }
  const std::vector<int> shares = scaling::share_out(object->concurrent, claims);
  std::int64_t total = 0;
  for (auto share = shares.begin(); auto& [pool, member] : group.members) {
    member.share = *share++;
    total += member.share;
  }
  group.cap = std::max<std::int64_t>(object->concurrent, total);
  group.shared_out = true;
  return true;
}

Budgets::Use Budgets::use_of(const Group& group) const {
  Use use{.certain = undecided_.empty()};
  for (const auto& [pool, member] : group.members) {
    use.replicas += use_of(pool, member);
    use.certain = use.certain && is_confirmed(pool, term_began_);
  }
  return use;
}

int Budgets::use_of(const PoolId& pool, const Member& member) const {
  const auto& target = target_of(pool);
  const bool rising = target && member.raise && member.raise->version == target->version;
  return std::max(replicas_of(target), rising ? member.raise->replicas : 0);
}

int Budgets::ceiling_of(const PoolId& pool, const Group& group, const Use& use) const {
  const Member& member = group.members.at(pool);
  const auto& target = target_of(pool);
  const int own = target ? std::max(target->replicas.value_or(0), 0) : 0;
  return scaling::ceiling_of(
      member.share, own, use.certain ? use.replicas - use_of(pool, member) : group.cap, group.cap);
}

Task<k8s::StepResult> Budgets::step(k8s::ObjectKey budget) {
  if (forget_if_gone(budget) || !pools_ready_.is_set()) {
    co_return k8s::Done{};
  }
  Group& group = groups_.at(budget);
  // Lowering needs no certainty, so it does not wait for these reads.
  tell(budget, group);
  for (const BudgetedPool::Target& target : targets_in_doubt(group)) {
    if (const auto read = co_await target.store->refresh(target.key); !read) {
      co_return read.error();
    }
  }
  const auto next = forget_settled_raises(group);
  tell(budget, group);
  if (next) {
    co_return k8s::requeue_at(loop_, *next);
  }
  co_return k8s::Done{};
}

std::vector<BudgetedPool::Target> Budgets::targets_in_doubt(const Group& group) const {
  std::vector<BudgetedPool::Target> targets;
  for (const auto& [pool, member] : group.members) {
    const bool overdue = member.raise && member.raise->over_by <= loop_.now();
    if (!is_confirmed(pool, overdue ? std::max(member.raise->over_by, term_began_) : term_began_)) {
      targets.push_back(*target_of(pool));
    }
  }
  return targets;
}

// Returns when the next of those that remain will be over.
std::optional<MonoTime> Budgets::forget_settled_raises(Group& group) const {
  std::optional<MonoTime> next;
  for (auto& [pool, member] : group.members) {
    if (!member.raise) {
      continue;
    }
    if (is_confirmed(pool, member.raise->over_by) ||
        target_of(pool)->version != member.raise->version) {
      member.raise.reset();
    } else {
      next = std::min(next.value_or(MonoTime::max()), member.raise->over_by);
    }
  }
  return next;
}

void Budgets::tell(const k8s::ObjectKey& budget, Group& group) {
  if (!share_out(budget, group)) {
    return;
  }
  const Use use = use_of(group);
  BudgetStatus status{.pools = std::ssize(group.members)};
  for (const auto& [pool, member] : group.members) {
    const int ceiling = ceiling_of(pool, group, use);
    if (member.told != ceiling && pools_.at(pool).adjustable) {
      changed.emit(pool);
    }
    const int replicas = replicas_of(target_of(pool));
    const int free = std::max(replicas - member.claim->running, 0);
    status.used += replicas;
    status.waiting += std::max<std::int64_t>(std::ssize(member.claim->waiting) - free, 0);
  }
  statuses_.set(budget, status);
}

bool Budgets::is_confirmed(const PoolId& pool, MonoTime since) const {
  const auto& target = target_of(pool);
  return !target || target->store->confirmed_since(target->key, since);
}

// Returns whether it was.
bool Budgets::forget_if_gone(const k8s::ObjectKey& budget) {
  const auto group = groups_.find(budget);
  if (group != groups_.end() && !selection_.store().find(budget) && group->second.members.empty()) {
    groups_.erase(group);
  }
  return !groups_.contains(budget);
}

}  // namespace autoscaler::scaling
