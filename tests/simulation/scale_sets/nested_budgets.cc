#include "tests/simulation/scale_sets/nested_budgets.h"

#include "runners/evryfs/names.h"
#include "runners/scale_set/names.h"
#include "scaling/budgets/budget.h"
#include "scaling/rules/shares.h"
#include "tests/support/kinds.h"

namespace autoscaler::test {
namespace {

struct Budget {
  std::string name;
  int cap;
  std::vector<std::string> pools;
  std::string selector;
};

const std::array budgets{
    Budget{"all", 6, {"capped", "open", "fixed", "gar"}, "{}"},
    Budget{"team",
           3,
           {"open", "fixed"},
           R"({"matchExpressions":[{"key":"pool","operator":"In","values":["open","fixed"]}]})"}};

}  // namespace

const std::vector<std::pair<k8s::Resource, std::string>>& NestedBudgets::pools() {
  static const std::vector<std::pair<k8s::Resource, std::string>> all{
      {summerwind::deployment_resource, "fixed"}, {runners::evryfs::pool_resource, "gar"}};
  return all;
}

NestedBudgets::NestedBudgets(Loop& loop, k8s::Client& client, SimulatedStore& store,
                             FakeActions& actions)
    : actions_(actions),
      legacy_kubelet_(loop, client, k8s::Namespace("sim"), actions),
      evryfs_kubelet_(loop, client, k8s::Namespace("sim"), actions, runners::evryfs::pool_label) {
  for (const Budget& budget : budgets) {
    store.create(scaling::budget_resource, budget.name,
                 fmt::format(R"({{"spec":{{"concurrent":{},"selector":{}}}}})", budget.cap,
                             budget.selector));
  }
  store.create(summerwind::deployment_resource, "fixed",
               R"({"metadata":{"labels":{"pool":"fixed"}},"spec":{"replicas":5,
                   "template":{"spec":{"organization":"acme","labels":["fixed"]}}}})");
  store.create(runners::evryfs::pool_resource, "gar",
               R"({"spec":{"organization":"acme","minRunners":8,"maxRunners":8,
                   "podTemplateSpec":{"spec":{"containers":[{"name":"runner","image":"r",
                     "envFrom":[{"secretRef":{"name":"gar-regtoken"}}],
                     "env":[{"name":"GH_ORG","value":"acme"},
                            {"name":"ACTIONS_RUNNER_INPUT_LABELS","value":"gar"}]}]}}}})");
}

std::string NestedBudgets::check(const SimulatedStore::Change& change) {
  const std::string name = split(change.name, '-').front();
  Pool& pool = pools_[name];
  const int before = pool.held();
  if (change.plural == "pods") {
    if (change.type == "DELETED" || change.object.find("terminated") != std::string::npos) {
      pool.pods.erase(change.name);
    } else if (change.type == "ADDED") {
      pool.pods.insert(change.name);
    }
  } else if (change.name == name) {
    const auto object = json::Document::parse(change.object);
    const std::string places =
        object->root()["metadata"]["annotations"][scaling::places_annotation].text();
    pool.places = static_cast<int>(parse_integer(places).value_or(0));
    return "";  // Places for pods that exist already add no runner.
  }
  for (const Budget& budget : budgets) {
    if (std::ranges::count(budget.pools, name) == 0) {
      continue;
    }
    int held = 0;
    for (const std::string& each : budget.pools) {
      held += pools_[each].held();
    }
    // Running jobs keep their places, whatever the cap.
    if (held > budget.cap && pool.held() > std::max(before, jobs_in(pool))) {
      return fmt::format("{} takes the budget {} to {} runners", name, budget.name, held);
    }
  }
  return "";
}

// The evryfs pool wants more than all places, so none may be unused.
std::string NestedBudgets::check_at_rest() {
  for (const Budget& budget : budgets) {
    std::int64_t pods = 0;
    for (const std::string& each : budget.pools) {
      pods += std::ssize(pools_[each].pods);
    }
    if (pods > budget.cap || (pods < budget.cap && budget.name == "all")) {
      return fmt::format("the budget {} has {} pods at rest", budget.name, pods);
    }
  }
  return "";
}

int NestedBudgets::jobs_in(const Pool& pool) {
  return static_cast<int>(std::ranges::count_if(pool.pods, [this](const std::string& pod) {
    const FakeGitHub::Runner* listed = actions_.listing(pod);
    return listed != nullptr && listed->busy;
  }));
}

}  // namespace autoscaler::test
