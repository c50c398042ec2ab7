#include "runners/scale_set/codec.h"

#include "github/scale_sets/codec.h"
#include "runners/scale_set/arc_metrics.h"
#include "runners/scale_set/manifests.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace runners::scale_set;

Set set_with(const std::string& patch) {
  const std::string usual = R"({"metadata":{"name":"ci","namespace":"web"},"spec":{
      "githubConfigUrl":"https://github.com/acme","githubConfigSecret":"github",
      "template":{"spec":{"containers":[{"name":"runner","image":"runner:1"}]}}}})";
  return decode_set({}, must(json::Document::parse(json::merge(usual, patch))).root());
}

Set scheduled(const std::string& text) {
  const json::Object annotations{{annotation::schedule, text},
                                 {annotation::time_zone, " Asia/Tokyo"}};
  return set_with(
      json::Text(json::Object{{"metadata", json::Object{{"annotations", annotations}}}}).str());
}

TEST_CASE("a githubConfigUrl gives the root of its API") {
  for (const auto& [url, root] : std::map<std::string, std::string>{
           {"https://github.com/acme", "https://api.github.com/"},
           {" https://WWW.GitHub.com/acme/app/\r\n", "https://api.github.com/"},
           {"https://acme.ghe.com/enterprises/acme", "https://api.acme.ghe.com/"},
           {"http://git.corp:8080/acme", "http://git.corp:8080/api/v3/"}}) {
    CHECK(must(github::ScaleSetAddress::parse(url)).api_root.str() == root);
  }
  CHECK(must(github::ScaleSetAddress::parse("https://github.com/acme", true)).api_root.str() ==
        "https://github.com/api/v3/");
  for (const char* bad : {"", "acme", "https://github.com", "https://github.com/a/b/c",
                          "https://github.com/a?b", "file:///acme"}) {
    CHECK_FALSE(github::ScaleSetAddress::parse(bad));
  }
}

TEST_CASE("a message that is partly unreadable still gives its id, and the rest") {
  const auto message =
      must(github::decode_queue_message(must(json::Document::parse(R"({"messageId":4,
      "messageType":"RunnerScaleSetJobMessages","statistics":{"totalAssignedJobs":-3},
      "body":"[{\"messageType\":\"JobPaused\"},7,{\"messageType\":\"JobStarted\",\"runnerRequestId\":9,\"finishTime\":\"0001-01-01T00:00:00Z\"}]"})"))
                                            .root()));
  CHECK(message.id == github::MessageId(4));
  CHECK(message.statistics.value().assigned_jobs == 0);
  REQUIRE(message.jobs.size() == 1);
  CHECK(message.jobs[0].job == github::JobUuid("9"));
  CHECK_FALSE(message.jobs[0].finished);
}

TEST_CASE("only what goes into a runner changes a set's hash, which never changes") {
  const runners::Hash usual = set_with("{}").hash;
  CHECK(usual.str() == "995chq6xhg");
  CHECK(set_with(R"({"spec":{"maxRunners":3,"runnerGroup":"g","runnerScaleSetLabels":["x"],
      "proxy":{},"template":{"metadata":{}}}})")
            .hash == usual);
  for (const char* change : {R"("githubConfigSecret":"other")", R"("proxy":{"noProxy":["a"]})",
                             R"("template":{"metadata":{"labels":{"a":"b"}}})"}) {
    CHECK(set_with(fmt::format(R"({{"spec":{{{}}}}})", change)).hash != usual);
  }
}

TEST_CASE("a schedule may be YAML or JSON, as people save it") {
  const Timestamp noon = *parse_timestamp("2030-01-02T12:00:00+09:00");
  for (const char* text : {"\xEF\xBB\xBF\r\n- startTime: 2030-01-01T09:00:00+09:00\r\n  endTime: "
                           "2030-01-01T18:00:00+09:00\r\n"
                           "\r\n  recurrenceRule: {frequency: Daily}\r\n  minReplicas: 4\r\n",
                           R"([{"startTime":"2030-01-01T00:00:00Z","endTime":"2030-01-01T09:00:00Z",
             "recurrenceRule":{"frequency":"Daily"},"minReplicas":4}])"}) {
    const Set set = scheduled(text);
    CHECK(set.problems.empty());
    CHECK(bounds_of(set, {}, noon).minimum == 4);
    CHECK(bounds_of(set, {}, noon + 12h).minimum == 0);
  }
  for (const char* text :
       {"- {startTime: [", "4", ",", "- minReplicas: 4",
        "- {startTime: 2030-01-01T00:00:00Z, endTime: 2031-01-01T00:00:00Z, minRunners: 4}"}) {
    CAPTURE(text);
    CHECK(scheduled(text).problems.size() == 1);
    CHECK(scheduled(text).fault.empty());
  }
}

TEST_CASE("a schedule has room for 200 whole entries, and is not read if it is much longer") {
  std::string text;
  for (int entry = 0; entry < 200; ++entry) {
    text += R"(
    - startTime: "2030-01-01T09:00:00+09:00"
      endTime: "2030-01-01T18:00:00+09:00"
      recurrenceRule:
        frequency: Weekly
        untilTime: "2040-01-01T00:00:00+09:00"
      minReplicas: 4)";
  }
  CHECK(scheduled(text).schedule.size() == 200);
  CHECK_THAT(scheduled(text + text).problems.at(0), has("over 64 KiB"));
}

TEST_CASE("the names and labels of a set's objects are always valid") {
  const Set set = set_with(fmt::format(
      R"({{"metadata":{{"name":"{}"}},"spec":{{"githubConfigUrl":"https://github.com/acme/.github"}}}})",
      std::string(200, 'a')));
  const Settings settings;
  const k8s::ObjectName name = revision_name(set, "seed");
  const json::Document made =
      Manifests(set, settings).revision(name, github::ScaleSetId(3), 0).parsed();
  CHECK(runner_name(decode_revision(made.root()), "seed").str().size() == 63);
  CHECK(decode_revision(made.root()).version_of_runners ==
        Version{set.hash, github::ScaleSetId(3)});
  const json::Value labels = made.root()["metadata"]["labels"];
  CHECK(labels["actions.github.com/repository"].text() == "github");
  CHECK(labels["actions.github.com/scale-set-name"].text() == std::string(58, 'a') + "-trim");
}

TEST_CASE("listenerMetrics chooses the metrics, and job names cannot make series without end") {
  const Set set = set_with(R"({"spec":{"listenerMetrics":{"histograms":{
      "gha_job_startup_duration_seconds":{"buckets":[10,0.5],
      "labels":["job_name","job_workflow_name","job_workflow_target","nonsense"]}}}}})");
  JobMetrics jobs;
  for (int job = 0; job < 2000; ++job) {
    jobs.observe(set, {.type = github::JobMessage::Type::started,
                       .workflow_ref = "acme/app/.github/workflows/ci.yml@refs/pull/7/merge",
                       .display_name = std::to_string(job),
                       .assigned_to_set = t0,
                       .assigned_to_runner = t0 + 2s});
  }
  scaling::Metrics metrics;
  jobs.collect(metrics);
  REQUIRE(metrics.families().size() == 1);
  const auto& series = metrics.families().front().histograms;
  CHECK(series.size() == JobMetrics::max_series_of_a_set + 1);
  CHECK(series.front().first ==
        metrics.families().front().share(
            {{"job_name", "0"}, {"job_workflow_name", "ci"}, {"job_workflow_target", "pull/7"}}));
  CHECK(series.back().second.counts == std::vector<std::uint64_t>{0, 1700, 1700});
}

}  // namespace
}  // namespace autoscaler::test
