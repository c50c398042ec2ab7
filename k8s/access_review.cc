#include "k8s/access_review.h"

#include "common/formats/json_text.h"

namespace autoscaler::k8s {
namespace {

Task<ApiResult<bool>> is_allowed(Client* client, json::Object spec, std::optional<Secret> bearer) {
  const auto reply =
      co_await client->review("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                              json::Text(json::Object{{"spec", spec}}).str(), std::move(bearer));
  if (!reply) {
    co_return reply.error();
  }
  const auto answer = json::Document::parse(*reply);
  co_return answer && answer->root()["status"]["allowed"].boolean() == true;
}

}  // namespace

Task<ApiResult<std::vector<std::string>>> missing_verbs(Client* client, Permission rule) {
  std::vector<std::string> missing;
  for (const std::string_view verb : rule.verbs) {
    const json::Object attributes{
        {"group", rule.resource.group()},  {"resource", rule.resource.plural},
        {"subresource", rule.subresource}, {"namespace", rule.ns.str()},
        {"name", rule.name.str()},         {"verb", verb}};
    const auto allowed =
        co_await is_allowed(client, {{"resourceAttributes", attributes}}, std::nullopt);
    if (!allowed) {
      co_return allowed.error();
    }
    if (!*allowed) {
      missing.emplace_back(verb);
    }
  }
  co_return missing;
}

Task<ApiResult<bool>> may_get_path(Client* client, Secret token, std::string path) {
  const json::Object attributes{{"path", path}, {"verb", "get"}};
  co_return co_await is_allowed(client, {{"nonResourceAttributes", attributes}}, std::move(token));
}

}  // namespace autoscaler::k8s
