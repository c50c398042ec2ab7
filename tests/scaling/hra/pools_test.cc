#include "tests/scaling/hra/simulated_pools.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(SimulatedPools,
                 "a change to an HRA's setup counts, even if it comes with one to its jobs") {
  const auto [change, problem] = GENERATE(table<std::string, std::string>({
      {R"("metadata":{"annotations":{"runner-autoscaler.dev/priority":"high"}},"spec":{)",
       "priority must be"},
      {R"("metadata":{"annotations":{"runner-autoscaler.dev/ledger":"?"}},"spec":{)", "is damaged"},
      {R"("spec":{"minReplicas":10,)", "above its maxReplicas"},
      {R"("spec":{"scaleUpTriggers":[{"githubEvent":{"workflowJob":{}},"duration":"x"}],)",
       "duration counts as"},
  }));
  CAPTURE(change);
  send(github::JobAction::queued, "calm", 1);
  rest();
  const auto problems = [&] {
    return join(engine.hras->cache().find(calm)->reported_problems, ";");
  };
  REQUIRE(problems().empty());
  REQUIRE(store
              .handle({.method = "PATCH",
                       .url = "https://store.invalid" + hra::hra_resource.object_path(calm),
                       .body = '{' + change + R"("capacityReservations":null}})"},
                      0)
              .status == 200);
  loop.advance(25ms);
  CHECK_THAT(problems(), has(problem));
}

}  // namespace
}  // namespace autoscaler::test
