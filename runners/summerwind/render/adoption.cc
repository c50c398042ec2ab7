#include "runners/summerwind/render/adoption.h"

#include <array>

#include "runners/lifecycle/content.h"
#include "runners/summerwind/render/pod.h"

namespace autoscaler::runners::summerwind {
namespace {

constexpr auto not_the_templates = std::to_array<std::string_view>(
    {"/restartPolicy=", "/docker/lifecycle/", "/env/RUNNER_NAME/", "/env/RUNNER_TOKEN/",
     "/env/RUNNER_STATUS_UPDATE_HOOK/", "/env/GITHUB_ACTIONS_RUNNER_EXTRA_USER_AGENT/",
     "/env/DOCKER_GROUP_GID/", "/status/"});

bool contains(json::Value whole, json::Value part) {
  Content wanted = content_of(part, Lists::by_name);
  std::erase_if(wanted, [](const std::string& value) {
    return std::ranges::any_of(not_the_templates, [&](std::string_view path) {
      return value.find(path) != std::string::npos;
    });
  });
  return std::ranges::includes(content_of(whole, Lists::by_name), wanted);
}

}  // namespace

bool was_made_from(const StatefulSet& made, const Workload& runner_set) {
  const auto theirs = json::Document::parse(made.spec);
  const auto spec = json::Document::parse(*runner_set.source.spec);
  // A StatefulSet's own template has no volumes for its claims, and no subdomain.
  json::Object without_claims = json::object_of(spec->root());
  without_claims.erase("volumeClaimTemplates");
  without_claims.erase("serviceName");
  Template source = runner_set.source;
  source.spec = std::make_shared<std::string>(json::Text(without_claims).str());
  const json::Document ours = render_pod(source, {}, {}).pod.parsed();
  return contains(theirs->root()["template"]["spec"], ours.root()["spec"]) &&
         contains(theirs->root()["volumeClaimTemplates"], spec->root()["volumeClaimTemplates"]);
}

}  // namespace autoscaler::runners::summerwind
