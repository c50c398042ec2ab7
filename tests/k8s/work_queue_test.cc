#include "k8s/controller/work_queue.h"

#include <boost/asio/io_context.hpp>

#include "k8s/cache/watch_framer.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

// Each step takes a second.
struct QueueFixture {
  Task<k8s::StepResult> step(k8s::ObjectKey key) {
    started += key.name.str();
    co_await loop->sleep(1s);
    co_return outcome;
  }

  TestLoop loop;
  std::string started;
  k8s::StepResult outcome;
  k8s::WorkQueue& queue = loop.make<k8s::WorkQueue>(loop, k8s::WorkQueue::Options{"test", 2},
                                                    std::bind_front(&QueueFixture::step, this));
};

TEST_CASE("a long queue lets other work in between its steps") {
  TestLoop loop;
  std::string order;
  auto& queue = loop.make<k8s::WorkQueue>(
      loop, k8s::WorkQueue::Options{"test", 1}, [&](const k8s::ObjectKey& key) {
        order += key.name.str();
        if (order == "a") {
          loop->spawn([](std::string* into) -> Task<> {
            *into += '!';
            co_return;
          }(&order));
        }
        return []() -> Task<k8s::StepResult> { co_return k8s::Done{}; }();
      });
  for (const char* name : {"a", "b", "c", "d"}) {
    queue.add(key_named(name));
  }
  loop.advance(0s);
  CHECK(order.size() == 5);
  CHECK(order.ends_with("cd"));
}

TEST_CASE_METHOD(QueueFixture, "repeats collapse, and a key added during its step runs once more") {
  for (const char* name : {"a", "a", "b", "c"}) {
    queue.add(key_named(name));
  }
  loop.advance(0s);
  CHECK(started == "ab");
  queue.add(key_named("a"));
  queue.add(key_named("a"));
  loop.advance(1min);
  CHECK(started == "abca");
  CHECK(queue.idle());
}

TEST_CASE_METHOD(QueueFixture, "a step can ask to run later, which adding the key cuts short") {
  outcome = k8s::Later{1min};
  queue.add(key_named("a"));
  loop.advance(61s);
  CHECK(started == "aa");
  loop.advance(5s);
  queue.add(key_named("a"));
  loop.advance(0s);
  CHECK(started == "aaa");
}

TEST_CASE("a queue is never idle between a step and the one that it asks for at once") {
  TestLoop loop;
  int steps = 0;
  auto& queue = loop.make<k8s::WorkQueue>(
      loop, k8s::WorkQueue::Options{"test", 1}, [&](const k8s::ObjectKey&) {
        return [](bool again) -> Task<k8s::StepResult> {
          co_return again ? k8s::StepResult(k8s::Later{}) : k8s::Done{};
        }(++steps < 3);
      });
  queue.add(key_named("a"));
  while (!queue.idle()) {
    loop->context().poll_one();
  }
  CHECK(steps == 3);
}

TEST_CASE_METHOD(QueueFixture, "Retry-After is honoured even if the key is added") {
  outcome = k8s::ApiError{429, "slow down", 10s};
  queue.add(key_named("a"));
  loop.advance(2s);
  queue.add(key_named("a"));
  loop.advance(8s);
  CHECK(started == "a");
  CHECK(queue.problem(key_named("a")) == "slow down");
  CHECK_FALSE(queue.idle());
  outcome = k8s::Done{};
  loop.advance(2s);
  CHECK(started == "aa");
  CHECK(queue.problem(key_named("a")).empty());
}

TEST_CASE("watch events are framed however the bytes are divided") {
  const std::string stream = "{\"a\":1}\n\r\n{\"b\":2}\n{\"cut";
  for (std::size_t size = 1; size <= stream.size(); ++size) {
    k8s::WatchFramer framer;
    std::vector<std::string> events;
    for (std::size_t at = 0; at < stream.size(); at += size) {
      framer.feed(stream.substr(at, size), [&](std::string_view event) {
        events.emplace_back(event);
        return true;
      });
    }
    CHECK(events == std::vector<std::string>{"{\"a\":1}", "{\"b\":2}"});
  }
  k8s::WatchFramer small(4);
  const auto accept = [](std::string_view) { return true; };
  CHECK(small.feed("1234", accept));
  CHECK_FALSE(small.feed("5", accept));
  CHECK(small.overflowed());
}

}  // namespace
}  // namespace autoscaler::test
