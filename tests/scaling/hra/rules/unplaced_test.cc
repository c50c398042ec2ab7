#include "scaling/hra/rules/unplaced.h"

#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using hra::UnplacedJobs;

struct Unplaced {
  static github::Job job(std::int64_t id, const std::vector<std::string>& labels) {
    github::Job made = make_job(labels);
    made.id = github::JobId(id);
    return made;
  }
  bool keeps(std::int64_t id) { return jobs.find(github::JobId(id)) != nullptr; }

  UnplacedJobs jobs;
  hra::PoolIndex pools;
};

TEST_CASE_METHOD(Unplaced, "jobs for GitHub's own runners crowd out none that is ours") {
  jobs.add(job(1, {"Self-Hosted", "gpu"}), t0, pools);
  for (std::int64_t id = 2; id < 30'000; ++id) {
    jobs.add(job(id, {id % 2 == 0 ? "Ubuntu-latest" : "large-16-cores"}), t0, pools);
  }
  CHECK(keeps(1));
  CHECK(jobs.size() == 1'001);
  CHECK(keeps(29'999));
  CHECK_FALSE(keeps(29'998));

  for (std::int64_t id = 30'000; id < 40'000; ++id) {
    jobs.add(job(id, {"self-hosted"}), t0, pools);
  }
  CHECK(jobs.size() == 11'000);
  CHECK_FALSE(keeps(1));
}

TEST_CASE_METHOD(Unplaced, "a job is kept until it starts, in whichever order its events come") {
  jobs.add(job(1, {"self-hosted"}), t0, pools);
  jobs.strike(job(1, {"self-hosted"}), pools);
  jobs.strike(job(2, {"self-hosted"}), pools);
  jobs.add(job(2, {"self-hosted"}), t0, pools);
  jobs.add(job(3, {"self-hosted", std::string(2'000, 'x')}), t0, pools);
  CHECK(jobs.size() == 0);

  jobs.add(job(4, {"self-hosted"}), t0 + 1h, pools);
  jobs.add(job(5, {"ci"}), t0, pools);
  jobs.add(job(5, {"ci"}), t0 + 2h, pools);
  CHECK(jobs.oldest_first() == std::vector{github::JobId(5), github::JobId(4)});
  jobs.expire(t0 + 24h);
  CHECK(jobs.oldest_first() == std::vector{github::JobId(4)});
}

TEST_CASE_METHOD(Unplaced, "one namespace's abandoned jobs neither crowd out nor hide another's") {
  const auto abandon = [&](const std::string& ns, std::int64_t id) {
    jobs.add_abandoned({.job = job(id, {"forged"}),
                        .origin = hra::UnplacedJob::Origin{{k8s::Namespace(ns)}},
                        .is_hearsay = true});
  };
  for (std::int64_t id = 100; id < 12'000; ++id) {
    abandon("forger", id);
  }
  abandon("team", 1);
  CHECK(keeps(1));
  CHECK(jobs.size() == 10'000);
  jobs.add(job(11'999, {"self-hosted"}), t0, pools);
  CHECK(jobs.find(github::JobId(11'999))->job.labels == labels_of({"self-hosted"}));
}

}  // namespace
}  // namespace autoscaler::test
