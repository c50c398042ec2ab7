#include "tests/support/captured_log.h"
#include "tests/support/catch.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

TEST_CASE("neither a warning nor a burst waits for more lines to gather") {
  const bool is_burst = GENERATE(false, true);
  CAPTURE(is_burst);
  TestLoop loop(TestLoop::Time::flowing);
  CapturedLog captured(log::Level::info);
  const auto appears = [&](const std::string& message) {
    return loop.eventually([&] { return captured.so_far().find(message) != std::string::npos; });
  };
  // A pause lasts for 100 ms. The least wait counts, since a busy machine makes any of them longer.
  auto least = MonoTime::duration::max();
  for (const char round : std::string_view("abcde")) {
    log::info("first");
    log::info(fmt::format("pause-{}", round));
    REQUIRE(appears(fmt::format("pause-{}", round)));

    const MonoTime began = std::chrono::steady_clock::now();
    log::write(is_burst ? log::Level::info : log::Level::warn, fmt::format("urgent-{}", round), {});
    for (int line = 0; is_burst && line < 200; ++line) {
      log::info("more");
    }
    REQUIRE(appears(fmt::format("urgent-{}", round)));
    least = std::min(least, std::chrono::steady_clock::now() - began);
  }
  CHECK(least < 40ms);
  CHECK(captured.finish().size() == (is_burst ? 5 * 203 : 5 * 3));
}

}  // namespace
}  // namespace autoscaler::test
