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

  github::ActiveJobs poll() { return *must(loop.run(jobs.get(repository(), next_round()))); }

  void fail(const std::string& path, int status) {
    github.fault = [=](const http::Request& request) {
      return request.url.find(path) != std::string::npos
                 ? std::optional(FakeGitHub::error(status, "no"))
                 : std::nullopt;
    };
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
  CHECK(must(loop.run(jobs.get(repository(), next_round())))->jobs.size() == 5);

  github.runs[6] = {.status = "pending", .jobs = {{.action = "pending", .id = 9}, {.id = 10}}};
  CHECK(poll().jobs.size() == 7);
}

TEST_CASE_METHOD(ActivityFixture, "a run that cannot be read keeps its jobs, and the rest count") {
  github.runs = {{1, {.jobs = {{.id = 1}}}}, {2, {.jobs = {{.id = 2}}}}};
  fail("/runs/1/jobs?per_page=100", 502);
  CHECK(poll().jobs.size() == 2);  // By smaller pages.
  CHECK(poll().fault.empty());

  fail("/runs/1/", 502);
  github.runs[2].jobs.push_back({.id = 3});
  const auto stale = poll();
  CHECK(stale.jobs.size() == 3);
  CHECK_THAT(stale.fault, has("502") && has("runs/1/jobs"));
  CHECK_FALSE(stale.has_gaps);

  github.runs[3] = {.jobs = {{.id = 4}}};
  fail("/runs/3/", 502);
  CHECK(poll().has_gaps);
  fail("/runs/1/", 404);
  CHECK(poll().jobs.size() == 3);
  CHECK(poll().fault.empty());
}

TEST_CASE_METHOD(ActivityFixture,
                 "old runs that wait for approval delay no new job, and are read once") {
  for (std::int64_t id = 1; id <= 300; ++id) {
    github.runs[id] = {.status = "waiting",
                       .jobs = {{.action = "waiting", .id = id}},
                       .updated = loop.timestamp() - 72h};
  }
  github.runs[301] = {.jobs = {{.id = 301}}, .updated = loop.timestamp()};
  const auto queued = [&] {
    loop.advance(10s);
    return std::ranges::count(must(loop.run(jobs.get(repository(), loop->now())))->jobs,
                              github::ActiveJob::Status::queued, &github::ActiveJob::status);
  };
  auto& read = github.calls.runs_read;
  CHECK(queued() == 1);
  CHECK(read.size() == 21);
  CHECK((read.at(0) == 301 && read.at(1) == 300));
  for (int round = 0; round < 20; ++round) {
    queued();
  }
  CHECK(std::ranges::count_if(read, [](std::int64_t id) { return id != 301; }) == 300);

  // One of its environments is approved, days after its job was made.
  github.runs[7].jobs.push_back({.id = 302});
  github.runs[7].updated = loop.timestamp();
  CHECK(queued() == 2);
}

TEST_CASE_METHOD(ActivityFixture, "a polled job counts until it has been queued for 48 hours") {
  github.runs[1] = {.jobs = {{.id = 1}, {.action = "in_progress", .id = 2}},
                    .updated = loop.timestamp() - 48h + 90s};
  CHECK(poll().jobs.size() == 2);
  CHECK(poll().jobs.at(0).id == github::JobId(2));
}

TEST_CASE_METHOD(ActivityFixture,
                 "polls leave the last tenth of the rate limit to routing and runners") {
  github.rate_limit = 50;
  int polls = 0;
  do {
    github.runners["orgs/acme"].push_back({std::to_string(polls)});
  } while (loop.run(runners.get(acme, next_round())) && ++polls < 50);
  CHECK(polls == 45);
  CHECK(loop.run(list_visible_groups(&client, repository(), {})));
  CHECK(loop.run(runners.get(acme, next_round(), github::Urgency::runners)));
  CHECK(must(loop.run(remove_runner(&client, acme, github::RunnerId(0)))) ==
        github::Removal::removed);
}

TEST_CASE_METHOD(ActivityFixture, "many runs that keep failing do not hide an older one") {
  for (const std::int64_t id : {1, 91, 92, 93, 94, 95, 96}) {
    github.runs[id] = {.jobs = {{.id = id}}};
  }
  fail("/runs/9", 502);
  CHECK(poll().has_gaps);
  CHECK(poll().jobs.size() == 1);
  github.runs[1].jobs.clear();
  CHECK(poll().jobs.empty());
}

}  // namespace
}  // namespace autoscaler::test
