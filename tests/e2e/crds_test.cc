#include <yaml-cpp/yaml.h>

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

// Maps are sorted, so that the order in which fields were written does not matter.
std::string canonical(const YAML::Node& node) {
  Names parts;
  for (const auto& child : node) {
    parts.push_back(node.IsMap() ? child.first.Scalar() + ':' + canonical(child.second)
                                 : canonical(child));
  }
  if (node.IsMap()) {
    std::ranges::sort(parts);
  }
  return node.IsScalar() ? node.Scalar() : '(' + join(parts, ",") + ')';
}

// The fields that `theirs` keeps and `ours` would prune or refuse.
void find_lost(const YAML::Node& theirs, const YAML::Node& ours, const std::string& path,
               Names& lost) {
  if (!ours["type"] && ours["x-kubernetes-preserve-unknown-fields"]) {
    return;
  }
  if (canonical(theirs["type"]) != canonical(ours["type"]) ||
      (theirs["nullable"] && !ours["nullable"])) {
    lost.push_back(path);
    return;
  }
  if (theirs["items"]) {
    find_lost(theirs["items"], ours["items"], path + "[]", lost);
  }
  for (const auto& field : theirs["properties"]) {
    const std::string name = field.first.Scalar();
    if (ours["properties"] && ours["properties"][name]) {
      find_lost(field.second, ours["properties"][name], fmt::format("{}.{}", path, name), lost);
    } else if (!ours["x-kubernetes-preserve-unknown-fields"]) {
      lost.push_back(fmt::format("{}.{}", path, name));
    }
  }
}

Names fields_lost(const YAML::Node& theirs, const YAML::Node& ours) {
  Names lost;
  for (const char* part : {"spec", "status"}) {
    const auto schema = [&](const YAML::Node& crd) {
      return crd["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part];
    };
    find_lost(schema(theirs), schema(ours), part, lost);
  }
  UNSCOPED_INFO(join(lost, " "));
  return lost;
}

TEST_CASE("our CRDs have ARC's names and columns, and keep every field that ARC's keep",
          "[arc-crds]") {
  const auto folder = external_data("arc-crds");
  if (!folder) {
    SKIP("EXTERNAL_TEST_DATA has no arc-crds/");
  }
  for (const std::string plural : {"horizontalrunnerautoscalers", "runnerdeployments",
                                   "runnerreplicasets", "runners", "runnersets"}) {
    CAPTURE(plural);
    const YAML::Node theirs =
        YAML::LoadFile(fmt::format("{}/actions.summerwind.dev_{}.yaml", *folder, plural))["spec"];
    const YAML::Node ours = YAML::LoadFile(source_path("deploy/crds/" + plural + ".yaml"))["spec"];
    for (const char* field : {"group", "scope", "names"}) {
      CHECK(canonical(ours[field]) == canonical(theirs[field]));
    }
    CHECK(ours["versions"][0]["subresources"]["status"].IsMap());
    for (const char* field : {"name", "additionalPrinterColumns"}) {
      CHECK(canonical(ours["versions"][0][field]) == canonical(theirs["versions"][0][field]));
    }
    CHECK(fields_lost(theirs, ours).empty());
  }
}

TEST_CASE("our other CRDs have their originals' names, and keep every field that those keep",
          "[other-crds]") {
  const auto [ours_in, theirs_in, group, plurals] =
      GENERATE(table<std::string, std::string, std::string, Names>(
          {{"scale-sets", "scale-set-crds", "actions.github.com",
            Names{"autoscalingrunnersets", "ephemeralrunnersets", "ephemeralrunners"}},
           {"gitlab", "gitlab-crds", "gitlab.k8s.alekc.dev", Names{"runners", "multirunners"}},
           {"evryfs", "evryfs-crds", "garo.tietoevry.com", Names{"githubactionrunners"}}}));
  const auto folder = external_data(theirs_in);
  if (!folder) {
    SKIP("EXTERNAL_TEST_DATA has no " + theirs_in);
  }
  for (const std::string& plural : plurals) {
    CAPTURE(plural);
    const YAML::Node theirs =
        YAML::LoadFile(fmt::format("{}/{}_{}.yaml", *folder, group, plural))["spec"];
    const YAML::Node ours =
        YAML::LoadFile(source_path(fmt::format("deploy/crds/{}/{}.yaml", ours_in, plural)))["spec"];
    for (const char* field : {"group", "scope", "names"}) {
      CHECK(canonical(ours[field]) == canonical(theirs[field]));
    }
    CHECK(fields_lost(theirs, ours).empty());
  }
}

TEST_CASE_METHOD(Scenario,
                 "kubectl applies the examples, keeps their fields and knows the short names",
                 "[e2e]") {
  ns.apply_example("pools");
  const std::string volumes = R"("volumes":[{"emptyDir":{"medium":"Memory"},"name":"work"}])";
  ns.patch(summerwind::deployment_resource, "web",
           R"({"spec":{"template":{"spec":{)" + volumes + "}}}}");
  start();
  CHECK(deliver({.labels = {"gpu"}, .repository = "acme/models"}) == "scaled models by 1");
  CHECK(ns.await_replicas(1, "models") == 1);
  CHECK_THAT(ns.get(summerwind::deployment_resource, "web"), has(volumes));
  CHECK_THAT(ns.kubectl({"get", "hra,rdeploy,rrs,runners"}),
             has("SCHEDULE") && has("UP-TO-DATE") && has("acme"));
}

TEST_CASE("each feature's page links its example, and quotes it word for word") {
  for (const auto& [page, example] :
       std::map<std::string, std::string>{{"budgets", "budget"},
                                          {"credentials", "credentials"},
                                          {"evryfs", "evryfs"},
                                          {"gitlab", "gitlab"},
                                          {"just-in-time", "just-in-time"},
                                          {"leader-election", "leader-election"},
                                          {"overflow", "overflow"},
                                          {"pull-metrics", "pull-metrics"},
                                          {"runners", "runners"},
                                          {"scale-sets", "scale-set"},
                                          {"schedules", "schedules"},
                                          {"tenancy", "tenancy"}}) {
    const std::string path = "deploy/examples/" + example + ".yaml";
    const std::string text = file_content(source_path("docs/" + page + ".md"));
    CHECK_THAT(text, has("(../" + path + ")"));
    const std::string fence = "```yaml\n";
    for (auto at = text.find(fence); at != std::string::npos; at = text.find(fence, at)) {
      at += fence.size();
      CHECK_THAT(file_content(source_path(path)), has(text.substr(at, text.find("```", at) - at)));
    }
  }
}

}  // namespace
}  // namespace autoscaler::test
