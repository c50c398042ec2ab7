#include <atomic>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "common/async/backoff.h"
#include "common/async/future.h"
#include "common/async/semaphore.h"
#include "common/async/signal.h"
#include "tests/support/catch.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

Task<int> slowly_count(Loop* loop, int* calls) {
  co_await loop->sleep(1s);
  co_return ++*calls;
}

TEST_CASE("waiting for a latch ends when it is set, or at the deadline") {
  TestLoop loop;
  const Latch latch(loop);
  const auto impatient = loop.start(latch.wait_until(loop->now() + 1s));
  const auto patient = loop.start(latch.wait_until(loop->now() + 1h));
  loop.advance(999ms);
  CHECK_FALSE(impatient->has_value());
  loop.advance(1ms);
  CHECK(*impatient == false);
  latch.set();
  loop.advance(0s);
  CHECK(*patient == true);
}

TEST_CASE("concurrent callers share one flight, and later ones start another") {
  TestLoop loop;
  int calls = 0;
  SingleFlight<int> flight;
  const auto join = [&] {
    return flight.join(loop, [&] { return slowly_count(loop.get(), &calls); });
  };
  const auto first = join();
  const auto second = join();
  CHECK(loop.run(first.get()) == 1);
  CHECK(loop.run(second.get()) == 1);
  CHECK(loop.run(join().get()) == 2);
}

TEST_CASE("a semaphore runs only so many tasks at once, and a cancelled one frees its place") {
  TestLoop loop;
  auto& semaphore = loop.make<Semaphore>(loop, 1);
  const Latch never(loop);
  const TaskHandle holder = loop->start([](Task<bool> task) -> Task<> {
    co_await std::move(task);
  }(semaphore.run(never.wait_until(MonoTime::max()))));
  const auto first = loop.start(semaphore.run(never.wait_until(loop->now())));
  const auto second = loop.start(semaphore.run(never.wait_until(loop->now())));
  loop.advance(1min);
  CHECK_FALSE(first->has_value());
  holder.cancel();
  loop.advance(1ms);
  CHECK(first->has_value());
  CHECK(second->has_value());
}

TEST_CASE("shutting down frees a coroutine that still waits") {
  const auto held = std::make_shared<int>();
  TestLoop loop;
  loop->spawn([](Latch never, std::shared_ptr<int> /*held*/) -> Task<> { co_await never.wait(); }(
                                                                 Latch(loop), held));
  loop.advance(1s);
  CHECK(held.use_count() == 2);
  loop->shutdown();
  CHECK(held.use_count() == 1);
}

Task<> wait_then_mark(Latch go, std::string* log) {
  const OnCancel cleanup([log] { *log += "cleaned up"; });
  co_await go.wait();
  *log += "went on";
}

Task<bool> joined(TaskHandle task) {
  co_await task.join();
  co_return true;
}

TEST_CASE("a cancelled task ends at its wait, and can be joined") {
  TestLoop loop;
  std::string log;
  const Latch go(loop);
  const TaskHandle task = loop->start(wait_then_mark(go, &log));

  SECTION("before it has begun") {
    task.cancel();
    CHECK(loop.run(joined(task)));
    CHECK(log.empty());
  }
  SECTION("while it waits") {
    loop.advance(1s);
    task.cancel();
    task.cancel();
    CHECK(loop.run(joined(task)));
    CHECK(log == "cleaned up");
  }
  SECTION("when its wait is over, but it has not run yet") {
    loop.advance(1s);
    const auto timer = loop->clock().call_at(loop->now(), [&] {
      loop->spawn([](Latch latch, TaskHandle handle) -> Task<> {
        latch.set();
        handle.cancel();
        co_return;
      }(go, task));
    });
    CHECK(loop.run(joined(task)));
    CHECK(log == "cleaned up");
  }
  SECTION("after it has ended") {
    go.set();
    CHECK(loop.run(joined(task)));
    task.cancel();
    loop.advance(1s);
    CHECK(log == "went on");
  }
}

TEST_CASE("a cancellation waits for blocking work, which uses the task's frame") {
  TestLoop loop(TestLoop::Time::flowing);
  std::atomic<bool> began = false;
  std::atomic<bool> may_end = false;
  const TaskHandle task = loop->start(loop->run_blocking([&] {
    began = true;
    may_end.wait(false);
  }));
  REQUIRE(loop.eventually([&] { return began.load(); }));
  task.cancel();
  const auto ended = loop.start(joined(task));
  loop.advance(1s);
  CHECK_FALSE(ended->has_value());
  may_end = true;
  may_end.notify_all();
  CHECK(loop.finish(ended));
}

TEST_CASE("every subscriber of a signal hears it, in order") {
  Signal<int> signal;
  std::vector<int> heard;
  signal.subscribe([&](int value) { heard.push_back(value); });
  signal.subscribe([&](int value) { heard.push_back(-value); });
  signal.emit(1);
  signal.emit(2);
  CHECK(heard == std::vector{1, -1, 2, -2});
}

TEST_CASE("blocking work runs on another thread") {
  TestLoop loop(TestLoop::Time::flowing);
  const auto worker = loop.run([](Loop* on) -> Task<std::thread::id> {
    std::thread::id id = std::this_thread::get_id();
    co_await on->run_blocking([&] { id = std::this_thread::get_id(); });
    co_return id;
  }(loop.get()));
  CHECK(worker != std::this_thread::get_id());
}

TEST_CASE("a destroyed timer does not fire, even when it is already due") {
  Loop loop;
  bool fired = false;
  std::unique_ptr<Timer> victim;
  const auto first = loop.clock().call_at(loop.now() - 2s, [&] { victim.reset(); });
  victim = loop.clock().call_at(loop.now() - 1s, [&] { fired = true; });
  const auto last = loop.clock().call_at(loop.now() + 5ms, [&] { loop.stop(); });
  loop.run();
  CHECK_FALSE(fired);
}

TEST_CASE("timers fire by their time and then their age, however they were set or dropped") {
  Loop loop;
  std::string fired;
  const MonoTime start = loop.now() + 500ms;
  const auto note = [&](char name, Duration delay) {
    return loop.clock().call_at(start + delay, [&, name, delay] {
      CHECK(loop.now() >= start + delay);
      fired += name;
    });
  };
  const auto distant = note('x', 1h);
  const auto late = note('c', 20ms);
  const auto early = note('a', 10ms);
  const auto as_early = note('b', 10ms);
  note('x', 5ms).reset();
  const auto last = loop.clock().call_at(start + 30ms, [&] { loop.stop(); });
  loop.run();
  CHECK(fired == "abc");
}

TEST_CASE("a timer that keeps setting itself for the past leaves room for other work") {
  Loop loop;
  std::unique_ptr<Timer> timer;
  const MonoTime give_up = loop.now() + 10s;
  const std::function<void()> again = [&] {
    timer = loop.now() < give_up ? loop.clock().call_at(MonoTime(), again) : nullptr;
  };
  again();
  const auto other = loop.clock().call_at(
      loop.now() + 5ms, [&] { boost::asio::post(loop.context(), [&] { loop.stop(); }); });
  loop.run();
  CHECK(timer != nullptr);
}

TEST_CASE("backoff doubles up to its cap") {
  Backoff backoff(1s, 3s);
  CHECK(std::vector{backoff.next(), backoff.next(), backoff.next()} ==
        std::vector<Duration>{1s, 2s, 3s});
  backoff.reset();
  CHECK(backoff.next() == 1s);
}

}  // namespace
}  // namespace autoscaler::test
