#include "runners/evryfs/codec.h"
#include "runners/evryfs/manifests.h"
#include "runners/evryfs/rules/pod_plan.h"
#include "runners/evryfs/rules/pool_plan.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

namespace evryfs = runners::evryfs;
using runners::Member;
using Names = std::vector<std::string>;

const Timestamp t0 = *parse_timestamp("2026-01-01T01:00:00Z");

evryfs::Pool pool_of(const std::string& spec,
                     const std::string& pod = R"("containers":[{"name":"runner"}])") {
  const std::string usual =
      R"({"metadata":{"name":"ci","namespace":"web","uid":"u"},"spec":{"organization":"acme","maxRunners":5,"podTemplateSpec":{"spec":{)" +
      pod + "}}}}";
  return evryfs::decode_pool(
      must(json::Document::parse(json::merge(usual, R"({"spec":{)" + spec + "}}"))).root());
}

// Each letter is a runner, the oldest first, a minute apart: idle, Busy, old and idle, Old and
// busy, starting, or unread.
evryfs::Plan plan(const std::string& runners, const std::string& spec = "",
                  std::optional<scaling::Load> load = {}) {
  evryfs::PoolSnapshot snapshot{.pool = std::make_shared<evryfs::Pool>(pool_of(spec)),
                                .load = std::move(load)};
  for (const char sort : runners) {
    const std::string name = std::to_string(snapshot.members.size());
    snapshot.members.push_back(
        {.key = {.name = k8s::ObjectName(name)},
         .created = t0 - 10min + std::ssize(snapshot.members) * 1min,
         .stage = sort == 's' ? Member::Stage::pending : Member::Stage::registered,
         .runner_name = github::RunnerName(name),
         .is_current = sort != 'o' && sort != 'O',
         .standing = {.is_busy = sort == 'B' || sort == 'O', .is_read = sort != 'u'}});
  }
  return evryfs::plan_pool(snapshot, t0);
}

// Such as "+1" for a new pod, or "-0-2" for those that leave.
std::string steps(const evryfs::Plan& plan) {
  std::string text = plan.create > 0 ? fmt::format("+{}", plan.create) : "";
  for (const runners::Dismissal& each : plan.dismiss) {
    text += '-' + each.runner.name.str();
  }
  return text;
}

TEST_CASE("an evryfs pool keeps one runner more than are busy, within its bounds") {
  CHECK(steps(plan("", R"("minRunners":0)")) == "+1");
  CHECK(steps(plan("", R"("minRunners":3)")) == "+3");
  CHECK(steps(plan("BB")) == "+1");
  CHECK(steps(plan("BBs")).empty());
  CHECK(steps(plan("BBBBB")).empty());
  CHECK(steps(plan("BBBi", R"("maxRunners":2)")) == "-3");
}

TEST_CASE("its scale-down goes by deletionOrder and minTtl, and waits for GitHub's word") {
  CHECK(steps(plan("iBii")) == "-0-2");
  CHECK(steps(plan("iBii", R"("deletionOrder":"MostRecent")")) == "-3-2");
  CHECK(steps(plan("iis")) == "-2-0");
  const auto young = plan("iiii", R"("minTtl":"9m30s")");
  CHECK(steps(young) == "-0");
  CHECK(young.changes_at == t0 + 30s);
  CHECK(steps(plan("iiu")).empty());
}

TEST_CASE("its changed template replaces idle pods, one at a time") {
  const std::string three = R"("minRunners":3)";
  CHECK(steps(plan("ooo", three)) == "+1");
  CHECK(steps(plan("ooos", three)).empty());
  CHECK(steps(plan("oooi", three)) == "-0");
  CHECK(steps(plan("ooi", three)) == "+1");
  CHECK(steps(plan("OOi", three)).empty());
  CHECK(steps(plan("Ooo", three + R"(,"maxRunners":3)")) == "-1");
}

TEST_CASE("its HRA's count replaces that rule, and its own bounds still hold") {
  CHECK(steps(plan("", "", scaling::Load{.replicas = 4})) == "+4");
  CHECK(steps(plan("", "", scaling::Load{.replicas = 9})) == "+5");
  CHECK(steps(plan("i", R"("minRunners":0)", scaling::Load{.replicas = 0})) == "-0");
  CHECK(steps(plan("i", "", scaling::Load{.replicas = 0})).empty());
}

TEST_CASE("a bad field of an evryfs pool is named") {
  CHECK_THAT(pool_of(R"("minRunners":6)").fault, has("at least its minRunners"));
  CHECK_THAT(pool_of(R"("repository":"acme/app")").fault, has("bare name"));
  CHECK_THAT(pool_of("", R"("hostNetwork":true,"containers":[{"name":"r"}])").fault,
             has("with hostNetwork set"));
  CHECK(
      pool_of(
          "",
          R"("hostNetwork":true,"containers":[{"name":"r","env":[{"name":"RUNNER_NAME","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}]}])")
          .fault.empty());
  for (const std::string named :
       {R"("RUNNER_NAME","value":"$(POD))", R"("RUNNER_ARGS","value":"--name $(POD))"}) {
    CHECK(
        pool_of(
            "",
            R"("containers":[{"name":"r","env":[{"name":"POD","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}},{"name":)" +
                named + "\"}]}]")
            .fault.empty());
  }
  CHECK(pool_of(R"("minTtl":"2562047h")").min_ttl == 365 * 24h);
  const evryfs::Pool odd = pool_of(R"("minTtl":"5 minutes","reconciliationPeriod":"0s")");
  CHECK(odd.fault.empty());
  CHECK(odd.period == 1min);
  CHECK_THAT(odd.problems.at(0), has("its minTtl counts as 0s"));
}

TEST_CASE("the runner is the container that reads the token, and gets its pod's name") {
  const auto pod = [](const std::string& arguments) {
    return R"("containers":[{"name":"dind"},{"name":"main","envFrom":[{"secretRef":{"name":"ci-regtoken"}}],"env":[{"name":"RUNNER_ARGS","value":")" +
           arguments + "\"}]}]";
  };
  const auto spec_of = [](const evryfs::Pool& pool) {
    return json::Text(
               json::object_of(pod_manifest(pool, k8s::ObjectName("p")).parsed().root()["spec"]))
        .str();
  };
  const evryfs::Pool lasting = pool_of("", pod("--labels a,b --runnergroup Web"));
  CHECK(lasting.runner.name == "main");
  CHECK(lasting.runner.labels == Names{"a", "b"});
  CHECK(lasting.runner.group.str() == "Web");
  CHECK_THAT(
      spec_of(lasting),
      has(R"({"name":"dind"})") && !has("restartPolicy") &&
          has(R"(Web"},{"name":"RUNNER_NAME","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}])"));
  CHECK_THAT(spec_of(pool_of("", pod("--ephemeral"))), has(R"("restartPolicy":"Never")"));
}

TEST_CASE(
    "a runner that the kubelet will start again has not stopped, and its old id is forgotten") {
  const auto decode = [](const std::string& policy, const std::string& container) {
    return evryfs::decode_pod(
        must(
            json::Document::parse(
                R"({"metadata":{"name":"p","annotations":{"actions-runner/id":"5","runner-autoscaler.dev/origin":"{\"hash\":\"h\",\"organization\":\"acme\",\"restarts\":0}"}},)"
                R"("spec":{"restartPolicy":")" +
                policy +
                R"(","containers":[{"name":"runner"}]},"status":{"phase":"Running","containerStatuses":[{"name":"runner",)" +
                container + "}]}}"))
            .root());
  };
  const std::string exited = R"("state":{"terminated":{"exitCode":0}})";
  CHECK(decode("Never", exited).stopped);
  CHECK(decode("OnFailure", exited).stopped);
  CHECK_FALSE(decode("Always", exited).stopped);
  CHECK(decode("Always", exited).has_run_before);
  CHECK(decode("Always", exited).marks.id);

  const evryfs::Pod again = decode(
      "Always",
      R"("restartCount":1,"state":{"running":{}},"lastState":{"terminated":{"exitCode":2}})");
  CHECK(again.hash == runners::Hash("h"));
  CHECK_FALSE(again.marks.id);
  CHECK(again.dead_sidecar == "the container runner ended with exit code 2");
  CHECK_THAT(pod_marks_patch(again, again.marks, t0).str(),
             has(R"("runner-autoscaler.dev/marked-restarts":"1")"));
}

}  // namespace
}  // namespace autoscaler::test
