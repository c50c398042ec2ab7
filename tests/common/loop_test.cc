#include <thread>

#include "common/async/backoff.h"
#include "common/async/future.h"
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

TEST_CASE("backoff doubles up to its cap") {
  Backoff backoff(1s, 3s);
  CHECK(std::vector{backoff.next(), backoff.next(), backoff.next()} ==
        std::vector<Duration>{1s, 2s, 3s});
  backoff.reset();
  CHECK(backoff.next() == 1s);
}

}  // namespace
}  // namespace autoscaler::test
