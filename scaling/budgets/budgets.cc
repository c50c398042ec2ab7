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
    Member& member = pools_[pool];
    member.pool = std::move(*state);
    assign(pool, member, budgets_of(pool));
  } else if (auto gone = pools_.extract(pool)) {
    assign(pool, gone.mapped(), {.known = true});
  }
}

BudgetSelection::Choice Budgets::budgets_of(const PoolId& pool) const {
  const auto found = pools_.find(pool);
  return found != pools_.end() ? selection_.choose(pool.key.ns, found->second.pool.labels)
                               : BudgetSelection::Choice{.known = true};
}

std::optional<Ceiling> Budgets::ceiling_for(const PoolId& pool, Claim claim) {
  Member& member = pools_.at(pool);
  if (member.claim != claim) {
    member.claim = std::move(claim);
    unsettle(member);
  }
  Uses uses;
  member.told = std::ranges::all_of(member.budgets, std::bind_front(&Budgets::share_out, this))
                    ? std::optional(ceiling_of(member, uses))
                    : std::nullopt;
  return member.told;
}

void Budgets::expect(const PoolId& pool, int replicas) {
  Member& member = pools_.at(pool);
  const BudgetedPool::Target& target = member.pool.target.value();
  if (member.budgets.empty() || replicas <= target.replicas.value_or(0)) {
    return;
  }
  std::optional<Raise>& raise = member.raise;
  const int earlier = raise && raise->version == target.version ? raise->replicas : 0;
  raise = {target.version, std::max(earlier, replicas), loop_.now() + k8s::Client::write_timeout};
  for (const k8s::ObjectKey& budget : member.budgets) {
    controller_.add(budget);
  }
}

void Budgets::on_selection_change(const k8s::Namespace& ns) {
  for (auto it = pools_.lower_bound({.key = {.ns = ns}});
       it != pools_.end() && (ns.empty() || it->first.key.ns == ns); ++it) {
    assign(it->first, it->second, budgets_of(it->first));
    changed.emit(it->first);
  }
}

void Budgets::assign(const PoolId& pool, Member& member, const BudgetSelection::Choice& choice) {
  if (!choice.known) {
    undecided_.insert(pool);
  } else if (undecided_.erase(pool) > 0 && undecided_.empty()) {
    for (const auto& [key, group] : groups_) {
      controller_.add(key);
    }
  }
  if (member.budgets != choice.budgets) {
    unsettle(member);
    for (const k8s::ObjectKey& budget : std::exchange(member.budgets, choice.budgets)) {
      groups_.at(budget).members.erase(pool);
    }
    for (const k8s::ObjectKey& budget : member.budgets) {
      groups_[budget].members.emplace(pool, &member);
    }
    member.claim.reset();
    unsettle(member);
  }
  if (!member.pool.adjustable) {
    member.claim = fixed_claim(pool.key, replicas_of(member.pool.target));
    unsettle(member);
  }
  for (const k8s::ObjectKey& budget : member.budgets) {
    controller_.add(budget);
  }
}

void Budgets::unsettle(const Member& member) {
  for (const k8s::ObjectKey& budget : member.budgets) {
    groups_.at(budget).shared_out = false;
    controller_.add(budget);
  }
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
  for (auto& [pool, member] : pools_) {
    member.claim.reset();
    member.told.reset();
  }
  for (auto& [budget, group] : groups_) {
    group.shared_out = false;
    controller_.add(budget);
  }
  on_selection_change({});
}

// The budgets that it has a pool in common with, and theirs in turn. It is the first.
std::vector<k8s::ObjectKey> Budgets::linked_to(const k8s::ObjectKey& budget) const {
  std::vector linked{budget};
  std::set seen{budget};
  for (std::size_t next = 0; next < linked.size(); ++next) {
    for (const auto& [pool, member] : groups_.at(linked[next]).members) {
      std::ranges::copy_if(member->budgets, std::back_inserter(linked),
                           [&](const k8s::ObjectKey& other) { return seen.insert(other).second; });
    }
  }
  return linked;
}

// Returns whether the shares are known. What one budget keeps from a pool is free for the pools of
// another, so linked budgets are shared out together.
bool Budgets::share_out(const k8s::ObjectKey& budget) {
  if (groups_.at(budget).shared_out) {
    return true;
  }
  const std::vector<k8s::ObjectKey> linked = linked_to(budget);
  std::vector<Cap> caps;
  std::vector<Claim> claims;
  std::map<const Member*, std::size_t> positions;
  for (const k8s::ObjectKey& key : linked) {
    const auto object = selection_.store().find(key);
    if (!object) {
      return false;
    }
    Cap& cap = caps.emplace_back(Cap{key.name, object->concurrent});
    for (const auto& [pool, member] : groups_.at(key).members) {
      if (!member->claim) {
        return false;
      }
      const auto [position, is_new] = positions.try_emplace(member, claims.size());
      cap.claims.push_back(position->second);
      if (is_new) {
        claims.push_back(*member->claim);
      }
    }
  }
  const std::vector<Ceiling> shares = scaling::share_out(caps, claims);
  for (auto cap = caps.begin(); const k8s::ObjectKey& key : linked) {
    Group& group = groups_.at(key);
    std::int64_t total = 0;
    for (const auto& [pool, member] : group.members) {
      member->share = shares.at(positions.at(member));
      total += member->share.replicas;
    }
    group.cap = std::max<std::int64_t>((cap++)->concurrent, total);
    group.shared_out = true;
    controller_.add(key);
  }
  return true;
}

Budgets::Use Budgets::use_of(const Group& group) const {
  Use use{.certain = undecided_.empty()};
  for (const auto& [pool, member] : group.members) {
    use.replicas += use_of(*member);
    use.certain = use.certain && member->pool.is_counted && is_confirmed(*member, term_began_);
  }
  return use;
}

int Budgets::use_of(const Member& member) {
  const auto& target = member.pool.target;
  const bool rising = target && member.raise && member.raise->version == target->version;
  return std::max(replicas_of(target), rising ? member.raise->replicas : 0);
}

Ceiling Budgets::ceiling_of(const Member& member, Uses& uses) const {
  const auto& target = member.pool.target;
  const int own = target ? std::max(target->replicas.value_or(0), 0) : 0;
  Ceiling ceiling = member.share;
  for (const k8s::ObjectKey& budget : member.budgets) {
    // Only a raise depends on the others, of which there may be a thousand.
    if (ceiling.replicas <= own) {
      break;
    }
    const Group& group = groups_.at(budget);
    const Use& use = uses.contains(budget) ? uses[budget] : (uses[budget] = use_of(group));
    const int free = scaling::ceiling_of(
        ceiling.replicas, own, use.certain ? use.replicas - use_of(member) : group.cap, group.cap);
    ceiling = free < ceiling.replicas ? Ceiling{budget.name, free} : ceiling;
  }
  return ceiling;
}

Task<k8s::StepResult> Budgets::step(k8s::ObjectKey budget) {
  if (forget_if_gone(budget) || !pools_ready_.is_set()) {
    co_return k8s::Done{};
  }
  const Group& group = groups_.at(budget);
  // Lowering needs no certainty, so it does not wait for these reads.
  tell(budget);
  for (const BudgetedPool::Target& target : targets_in_doubt(group)) {
    if (const auto read = co_await target.store->refresh(target.key); !read) {
      co_return read.error();
    }
  }
  const auto next = forget_settled_raises(group);
  tell(budget);
  if (next) {
    co_return k8s::requeue_at(loop_, *next);
  }
  co_return k8s::Done{};
}

std::vector<BudgetedPool::Target> Budgets::targets_in_doubt(const Group& group) const {
  std::vector<BudgetedPool::Target> targets;
  for (const auto& [pool, member] : group.members) {
    const auto& raise = member->raise;
    const bool overdue = raise && raise->over_by <= loop_.now();
    if (!is_confirmed(*member, overdue ? std::max(raise->over_by, term_began_) : term_began_)) {
      targets.push_back(member->pool.target.value());
    }
  }
  return targets;
}

// Returns when the next of those that remain will be over.
std::optional<MonoTime> Budgets::forget_settled_raises(const Group& group) {
  std::optional<MonoTime> next;
  for (const auto& [pool, member] : group.members) {
    auto& raise = member->raise;
    if (!raise) {
      continue;
    }
    if (is_confirmed(*member, raise->over_by) ||
        member->pool.target.value().version != raise->version) {
      raise.reset();
    } else {
      next = std::min(next.value_or(MonoTime::max()), raise->over_by);
    }
  }
  return next;
}

void Budgets::tell(const k8s::ObjectKey& budget) {
  if (!share_out(budget)) {
    return;
  }
  const Group& group = groups_.at(budget);
  Uses uses;
  BudgetStatus status{.pools = std::ssize(group.members)};
  for (const auto& [pool, member] : group.members) {
    if (member->pool.adjustable && member->told != ceiling_of(*member, uses)) {
      changed.emit(pool);
    }
    const Claim& claim = member->claim.value();
    const int replicas = replicas_of(member->pool.target);
    const int free = std::max(replicas - claim.running, 0);
    status.used += replicas;
    status.waiting += std::max<std::int64_t>(std::ssize(claim.waiting) - free, 0);
  }
  statuses_.set(budget, status);
}

bool Budgets::is_confirmed(const Member& member, MonoTime since) {
  const auto& target = member.pool.target;
  return !target || target->store == nullptr || target->store->confirmed_since(target->key, since);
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
