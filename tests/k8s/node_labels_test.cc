#include "k8s/node_labels.h"

#include "common/formats/documents.h"
#include "common/text.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

std::string architectures(const std::string& terms, const std::string& others = "") {
  const auto documents = must(
      parse_documents("{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                      "{nodeSelectorTerms: [" +
                          terms + "]}}}, " + others + '}',
                      "spec"));
  return join(k8s::node_architectures_of(must(json::Document::parse(documents.at(0).json)).root()),
              " ");
}

std::string term(const std::string& operation, const std::string& values,
                 const std::string& key = "kubernetes.io/arch") {
  return fmt::format(
      "{{matchExpressions: [{{key: disk, operator: Exists}}, {{key: {}, operator: {}, values: "
      "[{}]}}]}}",
      key, operation, values);
}

TEST_CASE("required affinity says which nodes a pod may get") {
  CHECK(architectures("").empty());
  CHECK(architectures(term("In", "arm64")) == "arm64");
  CHECK(architectures(term("In", "arm64", "beta.kubernetes.io/arch")) == "arm64");
  CHECK(architectures(term("In", "arm64, amd64")) == "amd64 arm64");
  CHECK(architectures(term("In", "arm") + ',' + term("In", "arm64")) == "arm64 arm");
  CHECK(architectures(term("NotIn", "amd64")).starts_with("arm64 arm"));
  // The second term admits any.
  CHECK(architectures(term("In", "arm64") + ',' + term("In", "a", "zone")).empty());
  CHECK(architectures(term("In", "amd64, arm64"), "nodeSelector: {kubernetes.io/arch: arm64}") ==
        "arm64");
}

}  // namespace
}  // namespace autoscaler::test
