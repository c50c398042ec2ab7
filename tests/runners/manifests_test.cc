#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Fleet, "a misspelt field is named, and a pod's fields pass through") {
  const k8s::Kind kind = GENERATE(from_range(every_kind));
  CAPTURE(kind.str());
  const bool is_set = kind == kinds::runner_set;
  add_runners(kind,
              is_set ? "imgae: 'runner:9', volumeClaimTemplate: []"
                     : "imgae: 'runner:9', hostname: mine, env: [{name: A, valeu: b}], "
                       "resources: {limits: {cpu: 1}}, volumes: [{name: v, emptyDir: {size: 1}}]");
  launch();
  const std::string path = kind == kinds::deployment ? "spec.template.spec" : "spec";
  const std::string named = fmt::format(
      fmt::runtime(is_set ? "has them: {0}.imgae, {0}.volumeClaimTemplate"
                          : "has them: {0}.env[0].valeu, {0}.imgae, {0}.volumes[0].emptyDir.size"),
      path);
  CHECK_THAT(await_event(named + '"'), has("UnknownField"));
  CHECK_THAT(run({"doctor"}, settings()).output, has(named + '\n'));
  const std::string pod = await_runners(1).front();
  CHECK(field("pod/" + pod, ".spec.hostname") == (is_set ? pod : "mine"));
}

TEST_CASE_METHOD(Fleet, "a field beside the template is named too, and the examples have none") {
  ns.apply_example("runners");
  ns.apply_example("pools");
  CHECK_THAT(run({"doctor"}, settings()).output,
             !has("are ignored") && !has("fields of templates"));
  add_deployment("ci", 0, "dockerEnv: [{name: A}], containers: [{name: runner}]");
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replica":3}})");
  CHECK_THAT(run({"doctor"}, settings()).output,
             has("has them: spec.replica\n") && has("gets dockerEnv, which ARC ignores"));
}

TEST_CASE_METHOD(Fleet, "a template's control characters reach the pod") {
  add_deployment(
      "ci", 1,
      R"(env: [{name: PS1, value: "a prompt that fills a block \e[32mand another one too"}])");
  launch();
  CHECK_THAT(field("pod/" + await_runners(1).front(), ".spec.containers[0].env[0].value"),
             has("\x1b[32m"));
}

TEST_CASE_METHOD(Fleet, "kubectl scales both kinds of pool, and explains their fields") {
  const std::string pool = add_runners(GENERATE(kinds::deployment, kinds::runner_set));
  ns.kubectl({"patch", pool, "--type=merge", R"(--patch={"spec":{"replicas":null}})"});
  launch();
  await_runners(1);
  ns.kubectl({"scale", pool, "--replicas=2"});
  CHECK(await_runners(2).size() == 2);
  CHECK_THAT(ns.kubectl({"explain", "runnerdeployment.spec.template.spec"}),
             has("The runner's image") && !has("<no description>"));
}

}  // namespace
}  // namespace autoscaler::test
