#include "github/actions/job_cache.h"
#include "github/actions/runners.h"
#include "tests/github/fixture.h"

namespace autoscaler::test {
namespace {

struct ActivityFixture : GitHubFixture {
  MonoTime next_round() {
    loop.advance(1min);
    return loop->now();
  }

  github::Client& client = connect();
  github::RunnerCache& runners = loop.make<github::RunnerCache>(loop, client);
  github::JobCache& jobs = loop.make<github::JobCache>(loop, client);
  const github::Scope acme = github::Owner("acme");
};

TEST_CASE_METHOD(ActivityFixture,
                 "all who ask in a round share one listing, and an unchanged one is free") {
  for (int i = 0; i < 250; ++i) {
    github.runners["orgs/acme"].push_back({std::to_string(i)});
  }
  github.latency = 1s;
  const MonoTime round = next_round();
  const auto first = loop.start(runners.get(acme, round));
  CHECK(must(loop.run(runners.get(acme, round)))->size() == 250);
  CHECK(must(loop.finish(first)) == must(loop.run(runners.get(acme, round))));
  CHECK(github.calls.runner_pages == 3);

  github.runners["orgs/acme"].back().busy = true;
  CHECK(std::ranges::count(*must(loop.run(runners.get(acme, next_round()))), true,
                           &github::Runner::busy) == 1);
  CHECK(github.calls.not_modified == 2);
}

TEST_CASE_METHOD(ActivityFixture, "a listing that began too early is no answer") {
  github.latency = 2s;
  const auto early = loop.start(runners.get(acme, next_round()));
  loop.advance(1s);
  const auto late = loop.start(runners.get(acme, loop->now()));
  CHECK(must(loop.finish(early))->empty());
  github.runners["orgs/acme"].push_back({"new"});
  CHECK(must(loop.finish(late))->size() == 1);
}

TEST_CASE_METHOD(ActivityFixture, "each kind of scope has runners of its own") {
  github.runners = {{"repos/acme/app", {{"a"}}}, {"enterprises/acme", {{"b"}, {"c"}}}};
  const MonoTime round = next_round();
  CHECK(must(loop.run(runners.get(acme, round)))->empty());
  CHECK(must(loop.run(runners.get(repository(), round)))->size() == 1);
  CHECK(must(loop.run(runners.get(github::EnterpriseSlug("acme"), round)))->size() == 2);
}

TEST_CASE_METHOD(ActivityFixture,
                 "a repository's active jobs come from every active run, and count once") {
  github.max_page_size = 2;
  github.runs = {{1, {.status = "waiting", .jobs = {{.id = 1}, {.action = "waiting", .id = 2}}}},
                 {2,
                  {.status = "in_progress",
                   .jobs = {{.action = "completed", .id = 3},
                            {.id = 4},
                            {.id = 4},
                            {.action = "in_progress", .id = 5}}}},
                 {3, {.jobs = {{.id = 6}}}},
                 {4, {.status = "completed", .jobs = {{.id = 7}}}},
                 {5, {.repository = "acme/other", .jobs = {{.id = 8}}}}};
  CHECK(must(loop.run(jobs.get(repository(), next_round())))->size() == 5);

  int status = 404;
  github.fault = [&](const http::Request& request) {
    return request.url.find("/runs/3/") != std::string::npos
               ? std::optional(FakeGitHub::error(status, "no"))
               : std::nullopt;
  };
  CHECK(must(loop.run(jobs.get(repository(), next_round())))->size() == 4);
  // A part of the jobs would be a lower demand, so there is none. The round shares that too.
  status = 500;
  const MonoTime round = next_round();
  CHECK_THAT(error_of(loop.run(jobs.get(repository(), round))), has("500"));
  const int calls = github.calls.all;
  CHECK_FALSE(loop.run(jobs.get(repository(), round)));
  CHECK(github.calls.all == calls);
}

TEST_CASE_METHOD(ActivityFixture, "polls leave the last tenth of the rate limit to routing") {
  github.rate_limit = 50;
  int polls = 0;
  do {
    github.runners["orgs/acme"].push_back({std::to_string(polls)});
  } while (loop.run(runners.get(acme, next_round())) && ++polls < 50);
  CHECK(polls == 45);
  CHECK(loop.run(list_visible_groups(&client, repository(), {})));
}

}  // namespace
}  // namespace autoscaler::test
