#include "github/actions/visibility_cache.h"

#include "tests/github/fixture.h"

namespace autoscaler::test {
namespace {

struct CacheFixture : GitHubFixture {
  github::VisibilityCache::Answer ask(Duration max_age = 1min) {
    return loop.run(cache.groups_for(repository(), max_age));
  }

  github::VisibilityCache& cache = loop.make<github::VisibilityCache>(loop, connect());
};

TEST_CASE_METHOD(CacheFixture, "an answer is shared, kept, and then revalidated") {
  github.latency = 100ms;
  const auto other = loop.start(cache.groups_for(repository(), 1min));
  CHECK(ask().groups->size() == 1);
  CHECK(loop.finish(other).groups->size() == 1);
  loop.advance(59s);
  ask();
  CHECK(github.calls.listings == 1);

  loop.advance(1s);
  CHECK(ask().groups->size() == 1);
  CHECK(github.calls.not_modified == 1);
}

TEST_CASE_METHOD(CacheFixture, "a failure gives the last good answer, and GitHub a rest") {
  const auto good = ask();
  loop.advance(2min);
  github.fault = [](const http::Request&) { return FakeGitHub::error(500, "boom"); };
  const int calls = github.calls.all;
  for (int i = 0; i < 10; ++i) {
    const auto answer = ask();
    CHECK(answer.groups == good.groups);
    CHECK_THAT(answer.problem, has("boom"));
  }
  CHECK(github.calls.all == calls + 1);

  github.fault = nullptr;
  loop.advance(5s);
  CHECK(ask().problem.empty());
}

TEST_CASE_METHOD(CacheFixture, "a slow GitHub costs three seconds once, and its answer is kept") {
  github.latency = 2s;  // Three calls: installation, token and listing.
  const MonoTime start = loop->now();
  CHECK(ask().groups == nullptr);
  CHECK(ask().problem == "GitHub did not answer within 3 s");
  CHECK(loop->now() - start == 3s);
  loop.advance(3s);
  CHECK(ask().groups != nullptr);
  CHECK(github.calls.listings == 1);
}

TEST_CASE_METHOD(CacheFixture,
                 "repositories share equal answers, and the least used is forgotten") {
  github.rate_limit = 100'000;
  const auto ask_about = [&](int number) {
    loop.advance(100ms);
    return loop.run(cache.groups_for(
        {github::Owner("acme"), github::RepositoryName(std::to_string(number))}, 1h));
  };
  const auto first = ask_about(0).groups;
  for (int number = 1; number < 10'000; ++number) {
    ask_about(number);
  }
  CHECK(ask_about(0).cached);
  CHECK(ask_about(10'000).groups == first);
  CHECK(ask_about(0).cached);
  CHECK_FALSE(ask_about(1).cached);
}

}  // namespace
}  // namespace autoscaler::test
