#include "scaling/budgets/status_writer.h"

#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

constexpr std::size_t max_concurrent_writes = 2;
constexpr Duration rest = 1s;

}  // namespace

BudgetStatusWriter::BudgetStatusWriter(Loop& loop, k8s::Store<Budget>& budgets, k8s::Gate& gate,
                                       WriteCounts& writes)
    : loop_(loop),
      budgets_(budgets),
      gate_(gate),
      writes_(writes),
      controller_(loop, {"write the status", max_concurrent_writes, "budget"},
                  std::bind_front(&BudgetStatusWriter::step, this)) {
  controller_.gated_by(gate);
  gate.changed.subscribe([this] { wanted_.clear(); });
  budgets.changed.subscribe([this](const k8s::ObjectKey& key) {
    if (!budgets_.find(key)) {
      wanted_.erase(key);
    }
  });
}

// It writes only when our own figures change. A service for another namespace may have other ones,
// and the two must not overwrite each other for ever.
void BudgetStatusWriter::set(const k8s::ObjectKey& budget, const BudgetStatus& status) {
  const auto object = budgets_.find(budget);
  if (!object) {
    return;
  }
  Wanted& wanted = wanted_[budget];
  if (wanted.uid != object->uid || wanted.status != status) {
    wanted = {object->uid, status, wanted.rests_until};
    controller_.add(budget);
  }
}

Task<k8s::StepResult> BudgetStatusWriter::step(k8s::ObjectKey key) {
  const auto budget = budgets_.find(key);
  const auto found = wanted_.find(key);
  if (found == wanted_.end() || !budget || budget->status == found->second.status) {
    co_return k8s::Done{};
  }
  Wanted& wanted = found->second;
  if (loop_.now() < wanted.rests_until) {
    co_return k8s::requeue_at(loop_, wanted.rests_until);
  }
  wanted.rests_until = loop_.now() + rest;
  const auto written = co_await gate_.patch(
      &budgets_, key, budget_status_patch(budget->version, wanted.status), k8s::Part::status);
  if (!writes_.count(budget_writes, written)) {
    co_return written.error();
  }
  co_return k8s::Done{};
}

}  // namespace autoscaler::scaling
