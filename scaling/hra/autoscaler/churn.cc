#include "scaling/hra/autoscaler/churn.h"

namespace autoscaler::scaling::hra {
namespace {

// A load is 20 changes a second. It takes longer to end than to begin, since each end writes all
// that has gathered.
constexpr Duration mean_gap = 50ms;
constexpr std::size_t changes_to_begin = 5;
constexpr std::size_t changes_to_go_on = 10;

}  // namespace

void Churn::record() {
  last_changes_.push_back(loop_.now());
  if (last_changes_.size() > changes_to_go_on) {
    last_changes_.pop_front();
  }
  if (!is_high()) {
    reassess();
  }
}

Duration Churn::onset() const {
  return is_ignored_ ? 0s : changes_to_begin * mean_gap;
}

void Churn::ignore() {
  is_ignored_ = true;
  recheck_.reset();
  eased.emit();
}

bool Churn::is_fast() const {
  const std::size_t changes = is_high() ? changes_to_go_on : changes_to_begin;
  return last_changes_.size() >= changes &&
         loop_.now() < last_changes_[last_changes_.size() - changes] + changes * mean_gap;
}

void Churn::reassess() {
  if (is_fast() && !is_ignored_) {
    recheck_ =
        loop_.clock().call_at(loop_.now() + changes_to_go_on * mean_gap, [this] { reassess(); });
  } else if (is_high()) {
    recheck_.reset();
    eased.emit();
  }
}

}  // namespace autoscaler::scaling::hra
