#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "common/async/loop.h"

// For ordinary code, such as a subcommand's, that runs the loop whenever it waits. Never call these
// from inside the loop.
namespace autoscaler {

void block_on(Loop& loop, Task<> task);

template <typename T>
T block_on(Loop& loop, Task<T> task) {
  std::optional<T> result;
  block_on(loop, [](Task<T> work, std::optional<T>* into) -> Task<> {
    into->emplace(co_await std::move(work));
  }(std::move(task), &result));
  return std::move(*result);
}

// Returns whether `condition` came to hold within `limit`.
bool block_until(Loop& loop, const std::function<bool()>& condition, Duration limit);

}  // namespace autoscaler
