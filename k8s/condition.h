#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/time.h"

namespace autoscaler::k8s {

// One of a status's conditions.
struct Condition {
  bool operator==(const Condition&) const = default;

  std::string type;
  bool is_true = false;
  std::string reason;
  std::string message;
  std::int64_t generation = 0;
  Timestamp since;  // When `is_true` last changed.
};

inline void set_condition(std::vector<Condition>& all, Condition wanted, Timestamp now) {
  const auto old = std::ranges::find(all, wanted.type, &Condition::type);
  wanted.since = old != all.end() && old->is_true == wanted.is_true ? old->since : now;
  (old != all.end() ? *old : all.emplace_back()) = std::move(wanted);
}

}  // namespace autoscaler::k8s
