#include "scaling/budgets/budgets.h"

#include <algorithm>

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

constexpr std::size_t max_concurrent_budgets = 8;

// A target that names no count has one replica.
int replicas_of(const std::shared_ptr<const k8s::Target>& target) {
  return target ? std::max(target->replicas.value_or(1), 0) : 0;
}

}  // namespace

Budgets::Budgets(Loop& loop, k8s::Client& client, Cluster& cluster, Pools& pools,
                 Authority& authority, Stats& stats)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      authority_(authority),
      selection_(
          loop, client, [this](const k8s::Namespace& ns) { on_selection_change(ns); },
          pools.ready()),
      statuses_(loop, selection_.store(), authority, stats),
      term_began_(loop.now()),
      queue_(
          loop, "share out a budget", max_concurrent_budgets,
          [this](k8s::ObjectKey key) { return step(std::move(key)); }, "budget") {
  pools.observe([this](const k8s::ObjectKey& pool) { on_pool_change(pool); });
  authority.observe([this] { on_new_term(); });
  selection_.store().observe([this](const k8s::ObjectKey& budget) {
    groups_[budget].shared_out = false;
    queue_.add(budget);
  });
}

std::optional<Ceiling> Budgets::ceiling_for(Claim claim) {
  const k8s::ObjectKey pool = claim.pool;
  const k8s::ObjectKey& budget = budget_of_.at(pool);
  Group& group = groups_.at(budget);
  Member& member = group.members.at(pool);
  if (member.claim != claim) {
    member.claim = std::move(claim);
    group.shared_out = false;
    queue_.add(budget);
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

void Budgets::expect(const k8s::ObjectKey& pool, const k8s::Target& target, int replicas) {
  const auto budget = budget_of_.find(pool);
  if (budget == budget_of_.end() || replicas <= target.replicas.value_or(0)) {
    return;
  }
  std::optional<Raise>& raise = groups_.at(budget->second).members.at(pool).raise;
  const int earlier = raise && raise->version == target.version ? raise->replicas : 0;
  raise = {target.version, std::max(earlier, replicas), loop_.now() + k8s::Client::write_timeout};
  queue_.add(budget->second);
}

void Budgets::on_selection_change(const k8s::Namespace& ns) {
  if (!pools_.ready().is_set()) {
    return;
  }
  const auto& all = pools_.all();
  for (auto it = all.lower_bound({.ns = ns}); it != all.end() && (ns.empty() || it->first.ns == ns);
       ++it) {
    on_pool_change(it->first);
    observer_(it->first);
  }
}

void Budgets::on_pool_change(const k8s::ObjectKey& pool) {
  const PoolState* state = pools_.find(pool);
  const auto [known, budget] =
      state != nullptr ? selection_.choose(*state->hra) : BudgetSelection::Choice{.known = true};
  if (!known) {
    undecided_.insert(pool);
  } else if (undecided_.erase(pool) > 0 && undecided_.empty()) {
    for (const auto& [key, group] : groups_) {
      queue_.add(key);
    }
  }
  if (const auto old = budget_of_.find(pool); old != budget_of_.end() && old->second != budget) {
    Group& group = groups_.at(old->second);
    group.members.erase(pool);
    group.shared_out = false;
    queue_.add(old->second);
    budget_of_.erase(old);
  }
  if (state == nullptr || !budget) {
    return;
  }
  budget_of_[pool] = *budget;
  Group& group = groups_[*budget];
  const auto [member, joined] = group.members.try_emplace(pool);
  if (!state->drives_target) {
    // We cannot change what it has, so the others share the rest.
    const int fixed = replicas_of(target_of(pool));
    member->second = {.claim = Claim{pool, fixed, fixed, fixed, fixed}};
  }
  group.shared_out = group.shared_out && !joined && state->drives_target;
  queue_.add(*budget);
}

void Budgets::on_new_term() {
  term_began_ = loop_.now();
  for (auto& [budget, group] : groups_) {
    for (auto& [pool, member] : group.members) {
      member = {.raise = member.raise};
    }
    group.shared_out = false;
    queue_.add(budget);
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

int Budgets::use_of(const k8s::ObjectKey& pool, const Member& member) const {
  const auto target = target_of(pool);
  const bool rising = target && member.raise && member.raise->version == target->version;
  return std::max(replicas_of(target), rising ? member.raise->replicas : 0);
}

int Budgets::ceiling_of(const k8s::ObjectKey& pool, const Group& group, const Use& use) const {
  const Member& member = group.members.at(pool);
  const auto target = target_of(pool);
  const int own = target ? std::max(target->replicas.value_or(0), 0) : 0;
  return scaling::ceiling_of(
      member.share, own, use.certain ? use.replicas - use_of(pool, member) : group.cap, group.cap);
}

Task<WorkQueue::Outcome> Budgets::step(k8s::ObjectKey budget) {
  Group& group = groups_.at(budget);
  if (!selection_.store().find(budget) && group.members.empty()) {
    groups_.erase(budget);
    co_return WorkQueue::Done{};
  }
  if (!authority_.may_scale() || !pools_.ready().is_set()) {
    co_return WorkQueue::Done{};
  }
  // Lowering needs no certainty, so it does not wait for these reads.
  tell(budget, group);
  for (const k8s::TargetRef& target : targets_in_doubt(group)) {
    if (const auto read = co_await cluster_.targets(target.kind).refresh(target.key); !read) {
      co_return read.error();
    }
  }
  const auto next = forget_settled_raises(group);
  tell(budget, group);
  if (next) {
    co_return WorkQueue::Later{std::chrono::ceil<Duration>(*next - loop_.now())};
  }
  co_return WorkQueue::Done{};
}

std::vector<k8s::TargetRef> Budgets::targets_in_doubt(const Group& group) const {
  std::vector<k8s::TargetRef> targets;
  for (const auto& [pool, member] : group.members) {
    const bool overdue = member.raise && member.raise->over_by <= loop_.now();
    if (!is_confirmed(pool, overdue ? std::max(member.raise->over_by, term_began_) : term_began_)) {
      targets.push_back(pools_.find(pool)->hra->target);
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
  k8s::BudgetStatus status{.pools = std::ssize(group.members)};
  for (const auto& [pool, member] : group.members) {
    const int ceiling = ceiling_of(pool, group, use);
    if (member.told != ceiling && pools_.find(pool)->drives_target) {
      observer_(pool);
    }
    const int replicas = replicas_of(target_of(pool));
    const int free = std::max(replicas - member.claim->running, 0);
    status.used += replicas;
    status.waiting += std::max<std::int64_t>(std::ssize(member.claim->waiting) - free, 0);
  }
  statuses_.set(budget, status);
}

std::shared_ptr<const k8s::Target> Budgets::target_of(const k8s::ObjectKey& pool) const {
  const PoolState* state = pools_.find(pool);
  return state != nullptr && pools_.owner_of(state->hra->target) == state
             ? cluster_.target_of(*state->hra)
             : nullptr;
}

bool Budgets::is_confirmed(const k8s::ObjectKey& pool, MonoTime since) const {
  const auto target = target_of(pool);
  return !target ||
         cluster_.targets(pools_.find(pool)->hra->target.kind).confirmed_since(target->key, since);
}

}  // namespace autoscaler::scaling
