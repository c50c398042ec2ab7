#include "common/async/loop.h"

#include <algorithm>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "common/async/timer_queue.h"

namespace autoscaler {
namespace {

namespace asio = boost::asio;

class Context : public asio::io_context {
 public:
  Context() : asio::io_context(1) {}
  using asio::io_context::shutdown;
};

// Most timers are dropped long before their time. So they share one of Asio's, which is set again
// only if it must come sooner.
class SystemClock final : public Clock {
 public:
  explicit SystemClock(asio::io_context& context) : timer_(context, MonoTime::max()) {}

  WallTime wall_now() const override {
    return wall_start_ + std::chrono::floor<Duration>(now() - start_);
  }
  void adjust(Duration step) override { wall_start_ += step; }
  MonoTime now() const override { return std::chrono::steady_clock::now(); }
  std::unique_ptr<Timer> call_at(MonoTime when, std::function<void()> callback) override {
    // Otherwise one that keeps setting itself for the past would hold up the loop.
    when = std::max(when, now());
    wake_by(when);
    return timers_.add(when, std::move(callback));
  }

 private:
  void wake_by(MonoTime when) {
    if (when < timer_.expiry()) {
      timer_.expires_at(when);
      timer_.async_wait([this](boost::system::error_code replaced) {
        if (!replaced) {
          fire_due();
        }
      });
    }
  }

  void fire_due() {
    for (const MonoTime began = now(); next_due() < began;) {
      timers_.fire_next();
    }
    timer_.expires_at(MonoTime::max());
    wake_by(next_due());
  }

  MonoTime next_due() const { return timers_.next_due().value_or(MonoTime::max()); }

  TimerQueue timers_;
  asio::steady_timer timer_;
  MonoTime start_ = std::chrono::steady_clock::now();
  WallTime wall_start_ = std::chrono::floor<Duration>(std::chrono::system_clock::now());
};

using WaiterId = std::uint64_t;

// Asio unwinds a cancelled coroutine with this error. Any other exception is a bug.
void rethrow_unless_cancelled(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const boost::system::system_error& error) {
    if (error.code() != asio::error::operation_aborted) {
      throw;
    }
  }
}

}  // namespace

struct TaskHandle::State {
  explicit State(Loop& loop) : context(loop.context()), ended(loop) {}

  asio::io_context& context;
  asio::cancellation_signal signal;
  Latch ended;
  bool cancelled = false;
};

void TaskHandle::cancel() const {
  if (state_ && !std::exchange(state_->cancelled, true)) {
    asio::dispatch(state_->context, [state = state_] {
      if (!state->ended.is_set()) {
        state->signal.emit(asio::cancellation_type::terminal);
      }
    });
  }
}

Task<> TaskHandle::join() const {
  return [](std::shared_ptr<State> state) -> Task<> {
    if (state) {
      co_await state->ended.wait();
    }
  }(state_);
}

struct Loop::Impl {
  Task<> park(WaiterId id, bool wakes_on_cancel) {
    return asio::async_initiate<const asio::use_awaitable_t<>, void()>(
        [this, id, wakes_on_cancel](auto resume) {
          auto slot = parked.emplace(id, std::move(resume)).first->second.get_cancellation_slot();
          if (wakes_on_cancel && slot.is_connected()) {
            slot.assign([this, id](asio::cancellation_type) { wake(id); });
          }
        },
        asio::use_awaitable);
  }

  void wake(WaiterId id) {
    if (auto waiter = parked.extract(id)) {
      asio::post(context, [resume = std::move(waiter.mapped())]() mutable { std::move(resume)(); });
    }
  }

  Context context;
  asio::executor_work_guard<Context::executor_type> keep_running{context.get_executor()};
  SystemClock system_clock{context};
  Clock* clock = &system_clock;
  std::minstd_rand random{std::random_device{}()};
  std::optional<asio::thread_pool> blocking_threads;
  std::stop_source stopping;

  // The loop owns waiting coroutines. If their Latch did, each would keep the other alive.
  std::unordered_map<WaiterId, asio::any_completion_handler<void()>> parked;
  WaiterId next_waiter = 0;
};

Loop::Loop() : impl_(std::make_unique<Impl>()) {}

Loop::Loop(Clock& clock, std::uint32_t seed) : Loop() {
  impl_->clock = &clock;
  impl_->random.seed(seed);
}

Loop::~Loop() {
  shutdown();
}

Clock& Loop::clock() const {
  return *impl_->clock;
}

Duration Loop::jitter(Duration limit) {
  return Duration(std::uniform_int_distribution<Duration::rep>(0, limit.count())(impl_->random));
}

void Loop::spawn(Task<> task) {
  asio::post(context(), [this, task = std::move(task)]() mutable {
    asio::co_spawn(context(), std::move(task), [](const std::exception_ptr& bug) {
      if (bug) {
        std::rethrow_exception(bug);
      }
    });
  });
}

TaskHandle Loop::start(Task<> task) {
  TaskHandle handle;
  handle.state_ = std::make_shared<TaskHandle::State>(*this);
  asio::post(context(), [this, task = std::move(task), state = handle.state_]() mutable {
    const auto on_end = [state](const std::exception_ptr& exception) {
      state->ended.set();
      if (exception) {
        state->cancelled ? rethrow_unless_cancelled(exception) : std::rethrow_exception(exception);
      }
    };
    if (state->cancelled) {
      on_end(nullptr);
    } else {
      asio::co_spawn(context(), std::move(task),
                     asio::bind_cancellation_slot(state->signal.slot(), on_end));
    }
  });
  return handle;
}

Task<> Loop::sleep(Duration duration) {
  co_await Latch(*this).wait_until(now() + duration);
}

Task<> Loop::yield() {
  const Latch turn(*this);
  asio::post(context(), [turn] { turn.set(); });
  co_await turn.wait();
}

Task<> Loop::run_blocking(std::function<void()> work) {
  if (!impl_->blocking_threads) {
    // Two, so that a slow credential plugin does not hold up reading files.
    impl_->blocking_threads.emplace(2);
  }
  const Latch done(*this);
  asio::post(*impl_->blocking_threads, [this, &work, &done] {
    work();
    asio::post(context(), [&done] { done.set(); });
  });
  // The other thread uses this frame.
  co_await Latch::wait_for(done.state_, MonoTime::max(), Latch::Cancellation::waits);
}

std::stop_token Loop::stop_token() const {
  return impl_->stopping.get_token();
}

void Loop::run() {
  context().run();
}

void Loop::stop() {
  context().stop();
}

void Loop::shutdown() {
  impl_->stopping.request_stop();
  if (impl_->blocking_threads) {
    impl_->blocking_threads->stop();
    impl_->blocking_threads->join();
  }
  impl_->parked.clear();
  impl_->context.shutdown();
}

asio::io_context& Loop::context() {
  return impl_->context;
}

struct Latch::State {
  Loop::Impl* loop;
  bool is_set = false;
  std::vector<WaiterId> waiters;
};

Latch::Latch(Loop& loop) : state_(std::make_shared<State>(State{loop.impl_.get()})) {}

void Latch::set() const {
  state_->is_set = true;
  for (const WaiterId id : std::exchange(state_->waiters, {})) {
    state_->loop->wake(id);
  }
}

bool Latch::is_set() const {
  return state_->is_set;
}

Task<bool> Latch::wait_until(MonoTime deadline) const {
  return wait_for(state_, deadline);
}

Task<> Latch::wait() const {
  return [](Task<bool> waiting) -> Task<> {
    co_await std::move(waiting);
  }(wait_for(state_, MonoTime::max()));
}

Task<bool> Latch::wait_for(std::shared_ptr<State> state, MonoTime deadline,
                           Cancellation cancellation) {
  if (state->is_set) {
    co_return true;
  }
  Loop::Impl* const loop = state->loop;
  const WaiterId id = loop->next_waiter++;
  state->waiters.push_back(id);
  std::unique_ptr<Timer> timeout;
  if (deadline != MonoTime::max()) {
    timeout = loop->clock->call_at(deadline, [loop, id] { loop->wake(id); });
  }
  co_await loop->park(id, cancellation == Cancellation::ends_the_wait);
  std::erase(state->waiters, id);
  // Asio would notice only at the next wait, after the caller had acted on this one.
  if ((co_await asio::this_coro::cancellation_state).cancelled() != asio::cancellation_type::none) {
    throw boost::system::system_error(asio::error::operation_aborted);
  }
  co_return state->is_set;
}

}  // namespace autoscaler
