#include "scaling/hra/ledger_format.h"

#include <limits>

#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using github::JobId;
using github::RunnerName;
using hra::Ledger;
using scaling::JobState;

// Version 1 as users have stored it. This text must open unchanged in every later release.
constexpr std::string_view version_1 =
    R"({"v":1,"jobs":[[100520616165,1893456000,2,1,0,0,"ci-x7k2p-abcde"],[5,2,2,0,0,9,"fghij"],)"
    R"([-3,0],[40,61,1,0,1]],"done":[[1893456060,100520616000,-7],[120,20]]})";

Ledger version_1_ledger() {
  const auto entry = [](hra::JobRecord job) {
    return Ledger::Entry{{fmt::format("acme/app#{}", job.id.value()), 1, t0, t0 + 1h}, job};
  };
  return {.entries = {entry({JobId(100520616165), t0, JobState::running, 1, false,
                             RunnerName("ci-x7k2p-abcde")}),
                      entry({JobId(100520616170), t0 + 2s, JobState::running, 0, false,
                             RunnerName("ci-x7k2p-fghij")}),
                      {{"warm-up", 2, t0, t0 + 1h}},
                      entry({JobId(100520616167), t0 + 2s, JobState::placed}),
                      entry({JobId(100520616207), t0 + 63s, JobState::backlog, 0, true})},
          .finished = {{JobId(100520616000), t0 + 1min},
                       {JobId(100520615993), t0 + 1min},
                       {JobId(100520616013), t0 + 3min}}};
}

hra::Hra storing(const Ledger& ledger, std::string_view annotation) {
  hra::Hra hra = make_hra();
  hra.annotations["ledger"] = annotation;
  hra.annotation_bytes = annotation.size();
  for (const auto& entry : ledger.entries) {
    hra.reservations.push_back(entry.reservation);
  }
  return hra;
}

TEST_CASE("version 1 of the annotation opens whole") {
  const auto stored = hra::read_ledger(storing(version_1_ledger(), version_1));
  CHECK(stored.problem.empty());
  CHECK(stored.ledger == version_1_ledger());
  CHECK(encode_annotation(stored.ledger) == version_1);
  CHECK(encode_annotation(Ledger()).empty());
}

TEST_CASE("where the list and the annotation disagree, the list wins") {
  hra::Hra hra = storing(version_1_ledger(), version_1);
  hra.reservations = {{"acme/app#100520616000", 1, t0 + 5s, t0 + 1h}};
  const Ledger ledger = hra::read_ledger(hra).ledger;
  REQUIRE(ledger.entries.size() == 1);
  CHECK(ledger.entries[0].job == hra::JobRecord{JobId(100520616000), t0 + 5s});
  CHECK(ledger.finished.size() == 2);
}

TEST_CASE("only owner/repo#id names a job") {
  hra::Hra hra = make_hra();
  for (const char* name :
       {"", "#1", "ticket#1", "a/b", "a/b#", "a/b#x", "a/b#-1", "a/b#99999999999999999999"}) {
    hra.reservations = {{name}};
    CHECK_FALSE(hra::read_ledger(hra).ledger.entries.at(0).job);
  }
}

TEST_CASE("a damaged annotation costs no reservation") {
  std::vector<std::string> damaged{"[]",
                                   R"({"v":0})",
                                   R"({"v":1,"jobs":7})",
                                   R"({"v":1,"jobs":[7]})",
                                   R"({"v":1,"jobs":[[1,2,3]]})",
                                   R"({"v":1,"jobs":[[1,2,0,0,0,5,"x"]]})",
                                   R"({"v":1,"jobs":[[-1,0]]})",
                                   R"({"v":1,"jobs":[[1,2,0,0,0,0,"no pod"]]})",
                                   R"({"v":1,"done":[[1,"x"]]})",
                                   R"({"v":1,"done":[[1,9223372036854775807,1]]})",
                                   R"({"v":1,"done":[[9223372036854775807,1]]})"};
  for (std::size_t length = 0; length < version_1.size(); ++length) {
    damaged.emplace_back(version_1.substr(0, length));
  }
  for (const std::string& annotation : damaged) {
    CAPTURE(annotation);
    const auto stored = hra::read_ledger(storing(version_1_ledger(), annotation));
    CHECK_THAT(stored.problem, has("damaged"));
    CHECK(update_ledger(stored.ledger, {}, {10, 10min}, t0).ledger.entries.size() == 5);
  }
}

TEST_CASE("a newer annotation is never overwritten, and jobs still come and go") {
  const hra::Hra hra = storing(version_1_ledger(), R"({"v":2,"jobs":"something else"})");
  const auto stored = hra::read_ledger(hra);
  CHECK_THAT(stored.problem, has("newer version"));
  const std::vector<hra::Change> changes{{hra::Change::Kind::reserve, JobId(7), "acme/app#7"},
                                         {hra::Change::Kind::finish, JobId(100520616165)}};
  const std::string patch =
      ledger_patch(hra, update_ledger(stored.ledger, changes, {1, 10min}, t0).ledger);
  CHECK_THAT(patch, has("acme/app#7") && has("#100520616207") && !has("#100520616165") &&
                        !has("annotations"));
}

TEST_CASE("the fullest ledger fits Kubernetes' limit on annotations") {
  const std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  const auto far_apart = [&](std::int64_t i) { return JobId(i % 2 == 0 ? highest - i : i); };
  Ledger ledger;
  std::int64_t i = 0;
  while (ledger.entries.size() < hra::max_entries) {
    const JobId id = far_apart(++i);
    ledger.entries.push_back({{fmt::format("a/b#{}", id.value())},
                              hra::JobRecord{id, t0 + (i % 2) * 24h, JobState::running, 0, false,
                                             RunnerName(fmt::format("{:<63}", i))}});
  }
  while (ledger.finished.size() < hra::max_finished) {
    ledger.finished.push_back({far_apart(++i), t0});
  }
  const std::string annotation = encode_annotation(ledger);
  CHECK(annotation.size() < 250'000);
  const auto stored = hra::read_ledger(storing(ledger, annotation));
  CHECK(stored.ledger.entries.back().job->state == JobState::running);
  CHECK((stored.ledger.finished == ledger.finished));
}

TEST_CASE("others' annotations never block a write of the reservations") {
  hra::Hra hra = storing(version_1_ledger(), version_1);
  const auto patch_with_room = [&](std::size_t room) {
    hra.annotation_bytes = version_1.size() + hra::max_annotation_bytes - room;
    return ledger_patch(hra, version_1_ledger());
  };
  CHECK_THAT(patch_with_room(version_1.size()), has("fghij"));
  CHECK_THAT(patch_with_room(version_1.size() - 1), !has("fghij") && has("[120,20]"));
  CHECK_THAT(patch_with_room(90), has("jobs") && !has("done"));
  CHECK_THAT(patch_with_room(0), has(R"(/ledger":null)") && has("acme/app#100520616207"));
}

}  // namespace
}  // namespace autoscaler::test
