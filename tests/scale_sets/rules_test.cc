#include "runners/scale_set/rules/demand.h"
#include "runners/scale_set/rules/jobs.h"
#include "runners/scale_set/rules/rivals.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace runners::scale_set;
using runners::Member;
using Type = github::JobMessage::Type;

// One letter each: idle, busy, stopped or pending. A capital is of an old template.
std::vector<Member> members(std::string_view letters) {
  std::vector<Member> all;
  for (const char letter : letters) {
    const std::string sort = to_lower({&letter, 1});
    const std::string name = fmt::format("{}{}", letter, all.size());
    all.push_back({.key = {.name = k8s::ObjectName(name)},
                   .stage = sort == "p" ? Member::Stage::pending : Member::Stage::registered,
                   .runner_name = github::RunnerName(name),
                   .is_current = sort[0] == letter,
                   .has_stopped = sort == "s",
                   .standing = {.is_busy = sort == "b"}});
  }
  return all;
}

std::string outcome(const SetSnapshot& set) {
  const SetPlan plan = plan_set(set);
  std::string text = fmt::format("+{}", plan.create);
  for (const runners::Dismissal& each : plan.dismiss) {
    text += " -" + each.runner.name.str();
  }
  return text;
}

TEST_CASE("a set has a runner for each job and its minimum, within its maximum") {
  CHECK(outcome({{1, 10}, {3, 1}, members("b")}) == "+3");
  CHECK(outcome({{1, 3}, {9, 1}, members("b")}) == "+2");
  CHECK(outcome({{0, 10}, {2, 1}, members("bip")}) == "+0 -p2");

  // Statistics that lag behind a job's start dismiss no busy runner.
  CHECK(outcome({{0, 10}, {0, 0}, members("bb")}) == "+0");

  // Nor do those that lag behind its end make another, unless a job waits.
  CHECK(outcome({{0, 10}, {1, 1}, members("s"), 1}) == "+0");
  CHECK(outcome({{0, 10}, {1, 0}, members("s"), 1}) == "+1");
  CHECK(outcome({{0, 2}, {5, 2}, members("bs"), 1}) == "+1");
}

TEST_CASE("a rollout never takes a set past its maximum") {
  CHECK(outcome({{2, 2}, {}, members("II")}) == "+0 -I0");
  CHECK(outcome({{0, 2}, {4, 2}, members("BB")}) == "+0");
  CHECK(outcome({{0, 2}, {4, 1}, members("B")}) == "+1");
  CHECK(outcome({{2, 5}, {}, members("II")}) == "+2");
}

TEST_CASE("events count once, time the wait, and cast doubt on statistics for a while") {
  JobBook book;
  const github::JobMessage assigned{.type = Type::assigned, .job = github::JobUuid("a")};
  book.begin_session(github::Statistics(), t0);
  CHECK(book.take(assigned, t0));
  CHECK_FALSE(book.take(assigned, t0 + 1s));
  CHECK(book.is_in_doubt());

  book.take(github::Statistics{1}, t0 + 2s);
  CHECK_FALSE(book.is_in_doubt());
  CHECK(book.longest_wait(t0 + 1min) == 1min);

  book.take(github::Statistics(), t0 + 2min);
  CHECK(book.is_in_doubt());
  book.take(github::Statistics(), t0 + 6min);
  CHECK_FALSE(book.is_in_doubt());
  CHECK(book.longest_wait(t0 + 7min) == 0s);
}

TEST_CASE("ARC's pod stops the sets that it could serve, and a tenant's stops only its own") {
  const auto pod = [](const char* ns, const char* name, const char* image,
                      const char* watches = "") {
    return ManagerPod{{.key = {k8s::Namespace(ns), k8s::ObjectName(name)}},
                      false,
                      name,
                      image,
                      k8s::Namespace(watches)};
  };
  const auto stopped = [](std::vector<ManagerPod> pods, bool elects = false) {
    const Rivals rivals = rivals_in({std::move(pods),
                                     {{k8s::Namespace("tools"), k8s::Namespace("b")}},
                                     k8s::Namespace("home"),
                                     "us",
                                     elects});
    std::string names;
    for (const char* ns : {"a", "b"}) {
      names += obstacle_in(rivals, k8s::Namespace(ns)).empty() ? "" : ns;
    }
    return names;
  };
  for (const char* home : {"home", "arc-systems"}) {
    CHECK(stopped({pod(home, "arc", "arc")}) == "ab");
    CHECK(stopped({pod(home, "arc", "arc", "b")}) == "b");
  }
  CHECK(stopped({pod("tools", "arc", "arc")}) == "b");
  CHECK(stopped({pod("a", "fake", "arc")}) == "a");
  CHECK(stopped({pod("a", "fake", "arc", "b")}).empty());

  const ManagerPod self = pod("home", "us", "ours");
  CHECK(stopped({self}).empty());
  CHECK(stopped({self, pod("home", "twin", "ours")}) == "ab");
  CHECK(stopped({self, pod("home", "twin", "ours")}, true).empty());
  CHECK(stopped({self, pod("home", "arc", "arc")}, true) == "ab");
}

}  // namespace
}  // namespace autoscaler::test
