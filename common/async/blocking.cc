#include "common/async/blocking.h"

#include <boost/asio/io_context.hpp>

namespace autoscaler {
namespace {

constexpr Duration check_interval = 5ms;

Task<> then_stop(Task<> task, Loop* loop) {
  co_await std::move(task);
  loop->stop();
}

}  // namespace

void block_on(Loop& loop, Task<> task) {
  loop.context().restart();
  loop.spawn(then_stop(std::move(task), &loop));
  loop.run();
}

bool block_until(Loop& loop, const std::function<bool()>& condition, Duration limit) {
  for (const MonoTime end = loop.now() + limit; !condition() && loop.now() < end;) {
    block_on(loop, loop.sleep(check_interval));
  }
  return condition();
}

}  // namespace autoscaler
