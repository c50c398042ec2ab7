#include "scaling/budgets/status_writer.h"

#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

using k8s::WorkQueue;

constexpr std::size_t max_concurrent_writes = 2;
constexpr Duration rest = 1s;

}  // namespace

BudgetStatusWriter::BudgetStatusWriter(Loop& loop, k8s::Store<k8s::Budget>& budgets,
                                       Authority& authority, Stats& stats)
    : loop_(loop),
      budgets_(budgets),
      authority_(authority),
      stats_(stats),
      queue_(
          loop, "write the status", max_concurrent_writes,
          [this](k8s::ObjectKey key) { return step(std::move(key)); }, "budget") {
  authority.observe([this] { wanted_.clear(); });
  budgets.observe([this](const k8s::ObjectKey& key) {
    if (!budgets_.find(key)) {
      wanted_.erase(key);
    }
  });
}

// It writes only when our own figures change. A service for another namespace may have other ones,
// and the two must not overwrite each other for ever.
void BudgetStatusWriter::set(const k8s::ObjectKey& budget, const k8s::BudgetStatus& status) {
  const auto object = budgets_.find(budget);
  if (!object) {
    return;
  }
  Wanted& wanted = wanted_[budget];
  if (wanted.uid != object->uid || wanted.status != status) {
    wanted = {object->uid, status, wanted.rests_until};
    queue_.add(budget);
  }
}

Task<WorkQueue::Outcome> BudgetStatusWriter::step(k8s::ObjectKey key) {
  const auto budget = budgets_.find(key);
  const auto found = wanted_.find(key);
  if (found == wanted_.end() || !budget || budget->status == found->second.status ||
      !authority_.may_scale()) {
    co_return WorkQueue::Done{};
  }
  Wanted& wanted = found->second;
  if (loop_.now() < wanted.rests_until) {
    co_return WorkQueue::Later{std::chrono::ceil<Duration>(wanted.rests_until - loop_.now())};
  }
  wanted.rests_until = loop_.now() + rest;
  const auto written = co_await authority_.patch(
      &budgets_, key, k8s::budget_status_patch(budget->version, wanted.status), k8s::Part::status);
  if (!stats_.count(written, &Stats::budget_writes)) {
    co_return written.error();
  }
  co_return WorkQueue::Done{};
}

}  // namespace autoscaler::scaling
