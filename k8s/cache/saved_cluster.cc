#include "k8s/cache/saved_cluster.h"

#include <algorithm>

#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

using Type = Field::Type;

// Decoding takes a value of the wrong type for a missing one, which would explain nothing.
const std::vector<Field> common_fields{
    {"metadata", Type::object},
    {"metadata.name", Type::string},
    {"metadata.namespace", Type::string},
    {"metadata.annotations", Type::string_map},
    {"metadata.labels", Type::string_map},
    {"spec", Type::object},
};

Result<> check(const SavedDocument& document, const std::string& path, json::Value value,
               Type type) {
  const auto expect = [&](bool is_right, std::string_view wanted) -> Result<> {
    if (!is_right && value.present()) {
      return failure("{}: {} must be {}", document.where(path), printable(path, 200), wanted);
    }
    return Ok{};
  };
  switch (type) {
    case Type::string:
      return expect(value.string().has_value(), "a string; put it in quotes");
    case Type::integer:
      return expect(value.integer().has_value(), "a whole number, without quotes");
    case Type::boolean:
      return expect(value.boolean().has_value(), "true or false, without quotes");
    case Type::object:
    case Type::string_map:
      for (const auto& [key, member] :
           (type == Type::string_map ? value : json::Value()).members()) {
        if (auto checked = check(document, fmt::format("{}.{}", path, key), member, Type::string);
            !checked) {
          return checked;
        }
      }
      return expect(value.is_object(), "a map");
    case Type::strings:
    case Type::objects:
      break;
  }
  const Type item_type = type == Type::strings ? Type::string : Type::object;
  for (int index = 0; const json::Value item : value.items()) {
    if (auto checked = check(document, fmt::format("{}[{}]", path, index++), item, item_type);
        !checked) {
      return checked;
    }
  }
  return expect(value.is_array(), "a list");
}

Result<> check_all(const SavedDocument& document, json::Value object,
                   const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    json::Value value = object;
    for (const std::string& key : split(field.path, '.')) {
      value = value[key];
    }
    if (auto checked = check(document, field.path, value, field.type); !checked) {
      return checked;
    }
  }
  return Ok{};
}

}  // namespace

void SavedCluster::install(std::vector<Definition> kinds) {
  std::erase_if(kinds, [](const Definition& kind) { return kind.saved_fields.empty(); });
  kinds_ = std::move(kinds);
}

Result<> SavedCluster::add(const SavedDocument& document) {
  const auto parsed = json::Document::parse(document.json);
  const json::Value object = parsed->root();
  const std::string kind = object["kind"].text();
  const std::string api = object["apiVersion"].text();
  // Another project may have a kind of the same name.
  const auto definition = std::ranges::find_if(kinds_, [&](const Definition& each) {
    return each.resource.kind.str() == kind &&
           (api.empty() || api.starts_with(each.resource.group()));
  });
  if (definition == kinds_.end()) {
    return Ok{};
  }
  const Resource& resource = definition->resource;
  if (api != resource.api_version()) {
    return failure("{}: apiVersion must be {}", document.where("apiVersion"),
                   resource.api_version());
  }
  for (const auto* fields : {&common_fields, &std::as_const(definition->saved_fields)}) {
    if (auto checked = check_all(document, object, *fields); !checked) {
      return checked;
    }
  }
  ObjectKey key = key_of(object);
  key.ns = key.ns.empty() ? ns_ : key.ns;
  if (!is_valid_name(key.name.str()) || !is_valid_namespace(key.ns.str())) {
    return failure(
        "{}: the name or namespace of this {} is missing, or is not one that Kubernetes allows",
        document.where("metadata.name"), kind);
  }
  objects_[resource][key] = json::merge(
      document.json, fmt::format(R"({{"metadata":{{"namespace":"{}"}}}})", key.ns.str()));
  return Ok{};
}

Task<Result<http::Response>> SavedCluster::send(http::Request request, http::CallOptions options) {
  if (options.on_data) {
    options.on_open();
    co_await Latch(loop_).wait();
  }
  const std::string path = request.url.substr(0, request.url.find('?'));
  const auto kind = std::ranges::find_if(kinds_, [&](const Definition& each) {
    return path.starts_with(each.resource.api_path) &&
           path.substr(path.rfind('/') + 1) == each.resource.plural;
  });
  if (request.method != "GET" || kind == kinds_.end()) {
    co_return http::Response{.status = 404, .body = "saved manifests hold only the pools"};
  }
  const Resource& resource = kind->resource;
  std::vector<std::string> items;
  for (const auto& [key, object] : objects_[resource]) {
    if (path == resource.collection_path({}) || path == resource.collection_path(key.ns)) {
      items.push_back(object);
    }
  }
  co_return http::Response{
      .body = fmt::format(R"({{"metadata":{{"resourceVersion":"1"}},"items":[{}]}})",
                          join(items, ","))};
}

}  // namespace autoscaler::k8s
