#include "k8s/saved_cluster.h"

#include <array>
#include <span>

#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

enum class Type : std::uint8_t { string, integer, boolean, strings, string_map, object, objects };

struct Field {
  std::string_view path;
  Type type;
};

// Decoding takes a value of the wrong type for a missing one, which would explain nothing. A field
// comes after the one that holds it.
constexpr auto common_fields = std::to_array<Field>({
    {"metadata", Type::object},
    {"metadata.name", Type::string},
    {"metadata.namespace", Type::string},
    {"metadata.annotations", Type::string_map},
    {"metadata.labels", Type::string_map},
    {"spec", Type::object},
});
constexpr auto hra_fields = std::to_array<Field>({
    {"scaleTargetRef", Type::object},
    {"scaleTargetRef.name", Type::string},
    {"minReplicas", Type::integer},
    {"maxReplicas", Type::integer},
    {"scaleUpTriggers", Type::objects},
    {"capacityReservations", Type::objects},
});
constexpr auto runner_fields = std::to_array<Field>({
    {"enterprise", Type::string},
    {"organization", Type::string},
    {"repository", Type::string},
    {"group", Type::string},
    {"labels", Type::strings},
    {"ephemeral", Type::boolean},
});
constexpr auto pod_fields = std::to_array<Field>({{"nodeSelector", Type::string_map}});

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

struct Section {
  std::string prefix;
  std::span<const Field> fields;
};

Result<> check_all(const SavedDocument& document, json::Value object,
                   const std::vector<Section>& sections) {
  for (const auto& [prefix, fields] : sections) {
    for (const Field& field : fields) {
      const std::string path = prefix + std::string(field.path);
      json::Value value = object;
      for (const std::string& key : split(path, '.')) {
        value = value[key];
      }
      if (auto checked = check(document, path, value, field.type); !checked) {
        return checked;
      }
    }
  }
  return Ok{};
}

}  // namespace

Result<> SavedCluster::add(const SavedDocument& document) {
  const auto parsed = json::Document::parse(document.json);
  const json::Value object = parsed->root();
  const std::string kind = object["kind"].text();
  std::vector<Section> sections{{"", common_fields}};
  std::string_view plural = hra_resource.plural;
  if (kind == hra_kind) {
    sections.push_back({"spec.", hra_fields});
  } else if (kind == name_of(TargetKind::runner_deployment) ||
             kind == name_of(TargetKind::runner_set)) {
    const bool is_set = kind == name_of(TargetKind::runner_set);
    plural = (is_set ? runner_set_resource : runner_deployment_resource).plural;
    sections.push_back({is_set ? "spec." : "spec.template.spec.", runner_fields});
    sections.push_back({"spec.template.spec.", pod_fields});
  } else {
    return Ok{};
  }
  if (const std::string api = object["apiVersion"].text(); api != actions_version) {
    // Another project may have a kind of the same name.
    if (api.empty() || api.starts_with(actions_version.substr(0, actions_version.find('/')))) {
      return failure("{}: apiVersion must be {}", document.where("apiVersion"), actions_version);
    }
    return Ok{};
  }
  if (auto checked = check_all(document, object, sections); !checked) {
    return checked;
  }
  ObjectKey key = key_of(object);
  key.ns = key.ns.empty() ? ns_ : key.ns;
  if (!is_valid_name(key.name.str()) || !is_valid_namespace(key.ns.str())) {
    return failure(
        "{}: the name or namespace of this {} is missing, or is not one that Kubernetes allows",
        document.where("metadata.name"), kind);
  }
  objects_[plural][key] = json::merge(
      document.json, fmt::format(R"({{"metadata":{{"namespace":"{}"}}}})", key.ns.str()));
  return Ok{};
}

Task<Result<http::Response>> SavedCluster::send(http::Request request, http::CallOptions options) {
  if (options.on_data) {
    co_await Latch(loop_).wait();
  }
  if (request.method != "GET" || !request.url.starts_with(actions_api)) {
    co_return http::Response{.status = 404, .body = "saved manifests hold only the pools"};
  }
  const std::string path = request.url.substr(0, request.url.find('?'));
  std::vector<std::string> items;
  for (const auto& [plural, objects] : objects_) {
    const Resource resource{actions_api, plural};
    for (const auto& [key, object] : objects) {
      if (path == resource.collection_path({}) || path == resource.collection_path(key.ns)) {
        items.push_back(object);
      }
    }
  }
  co_return http::Response{
      .body = fmt::format(R"({{"metadata":{{"resourceVersion":"1"}},"items":[{}]}})",
                          join(items, ","))};
}

}  // namespace autoscaler::k8s
