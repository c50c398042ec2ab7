#include "k8s/schema.h"

#include "k8s/resources.h"

namespace autoscaler::k8s {
namespace {

std::string type_of(json::Value property) {
  const json::Value single = property["items"].present() ? property["items"] : property;
  const auto parts = single["allOf"].items();
  const std::string reference = (parts.empty() ? single : parts.front())["$ref"].text();
  return reference.substr(reference.rfind('/') + 1);
}

}  // namespace

const Schema::Fields& Schema::fields_of(std::string_view type) const {
  static const Fields none;
  const auto found = types_.find(type);
  return found != types_.end() ? found->second : none;
}

void Schema::find_unknown(json::Value value, std::string_view type, const std::string& path,
                          std::vector<std::string>& unknown) const {
  const Fields& fields = fields_of(type);
  if (fields.empty()) {
    return;
  }
  for (const auto& [name, member] : value.members()) {
    const std::string inner = fmt::format("{}.{}", path, printable(name, 60));
    const auto field = fields.find(name);
    if (field == fields.end()) {
      unknown.push_back(inner);
      continue;
    }
    find_unknown(member, field->second, inner, unknown);
    for (int index = 0; const json::Value item : member.items()) {
      find_unknown(item, field->second, fmt::format("{}[{}]", inner, index++), unknown);
    }
  }
}

Task<ApiResult<Schema>> read_core_schema(Client* client) {
  const auto body = co_await client->get(fmt::format("/openapi/v3{}", core_api));
  if (!body) {
    co_return body.error();
  }
  const auto document = json::Document::parse(*body);
  const json::Value types = document ? document->root()["components"]["schemas"] : json::Value();
  if (!types.is_object()) {
    co_return ApiError{.status = 404,
                       .message = "the API server's reply is not its OpenAPI document"};
  }
  Schema schema;
  for (const auto& [type, definition] : types.members()) {
    Schema::Fields fields;
    for (const auto& [name, property] : definition["properties"].members()) {
      fields.emplace(name, type_of(property));
    }
    schema.define(std::string(type), std::move(fields));
  }
  co_return schema;
}

}  // namespace autoscaler::k8s
