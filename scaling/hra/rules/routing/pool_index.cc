#include "scaling/hra/rules/routing/pool_index.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace autoscaler::scaling::hra {
namespace {

// Most deliveries are for GitHub's own runners and match nothing, so explaining that must be cheap.
constexpr std::size_t sample_per_scope = 12;

}  // namespace

void PoolIndex::add(const PoolPtr& pool) {
  ++generation_;
  ScopeIndex& scope = scopes_[pool->scope];
  scope.all[pool->key] = pool;
  for (const github::Label& label : pool->labels) {
    scope.by_label[label][pool->key] = pool;
  }
}

void PoolIndex::remove(const Pool& pool) {
  ++generation_;
  ScopeIndex& scope = scopes_.at(pool.scope);
  for (const github::Label& label : pool.labels) {
    Members& members = scope.by_label.at(label);
    members.erase(pool.key);
    if (members.empty()) {
      scope.by_label.erase(label);
    }
  }
  scope.all.erase(pool.key);
  if (scope.all.empty()) {
    scopes_.erase(pool.scope);
  }
}

std::vector<PoolPtr> PoolIndex::matching(const github::Job& job) const {
  return first_matches(job, std::numeric_limits<std::size_t>::max());
}

std::vector<PoolPtr> PoolIndex::first_matches(const github::Job& job, std::size_t count) const {
  std::vector<PoolPtr> matches;
  for (const ScopeIndex* scope : scopes_for(job)) {
    const auto lists = scope->lists_for(job);
    if (lists.size() <= job.labels.size()) {
      continue;  // No pool has one of the labels.
    }
    for (const auto& [key, pool] : *lists.front()) {
      if (!pool->scope_forbidden && pool->has_all(job.labels)) {
        matches.push_back(pool);
      }
      if (matches.size() == count) {
        return matches;
      }
    }
  }
  return matches;
}

std::vector<PoolPtr> PoolIndex::nearest(const github::Job& job, std::size_t count) const {
  std::vector<std::pair<std::ptrdiff_t, const PoolPtr*>> sample;
  for (const ScopeIndex* scope : scopes_for(job)) {
    const std::size_t full = sample.size() + sample_per_scope;
    sample.reserve(full);
    for (const Members* list : scope->lists_for(job)) {
      for (auto it = list->begin(); it != list->end() && sample.size() < full; ++it) {
        const PoolPtr& pool = it->second;
        if (std::ranges::none_of(sample,
                                 [&](const auto& taken) { return *taken.second == pool; })) {
          sample.emplace_back(
              std::ranges::count_if(job.labels,
                                    [&](const github::Label& label) { return !pool->has(label); }),
              &pool);
        }
      }
    }
  }
  std::ranges::sort(sample, {},
                    [](const auto& item) { return std::tie(item.first, (*item.second)->key); });
  std::vector<PoolPtr> pools(std::min(count, sample.size()));
  std::ranges::transform(std::span(sample).first(pools.size()), pools.begin(),
                         [](const auto& item) { return *item.second; });
  return pools;
}

std::vector<Scope> PoolIndex::scopes_with_pools(const github::Job& job) const {
  std::vector<Scope> scopes;
  for (const ScopeIndex* scope : scopes_for(job)) {
    scopes.push_back(scope->all.begin()->second->scope);
  }
  return scopes;
}

std::vector<const PoolIndex::Members*> PoolIndex::ScopeIndex::lists_for(
    const github::Job& job) const {
  std::vector<const Members*> lists;
  for (const github::Label& label : job.labels) {
    if (const auto found = by_label.find(label); found != by_label.end()) {
      lists.push_back(&found->second);
    }
  }
  std::ranges::sort(lists, {}, [](const Members* list) { return list->size(); });
  lists.push_back(&all);
  return lists;
}

std::vector<const PoolIndex::ScopeIndex*> PoolIndex::scopes_for(const github::Job& job) const {
  std::vector<const ScopeIndex*> found;
  const auto look_up = [&](const Scope& scope) {
    if (const auto entry = scopes_.find(scope); entry != scopes_.end()) {
      found.push_back(&entry->second);
    }
  };
  look_up(job.repository);
  if (job.organization) {
    look_up(*job.organization);
  }
  if (job.organization && job.enterprise) {
    look_up(*job.enterprise);
  }
  return found;
}

std::vector<github::Label> missing_labels(const Pool& pool, const github::Job& job) {
  std::vector<github::Label> missing;
  std::ranges::copy_if(job.labels, std::back_inserter(missing),
                       [&](const github::Label& label) { return !pool.has(label); });
  return missing;
}

}  // namespace autoscaler::scaling::hra
