#include "k8s/codec.h"

#include <algorithm>
#include <limits>

#include "common/formats/base64.h"

namespace autoscaler::k8s {
namespace {

// The schema allows no other name.
Selector::Operator operator_named(const std::string& name) {
  if (name == "NotIn") {
    return Selector::Operator::not_in;
  }
  if (name == "Exists") {
    return Selector::Operator::exists;
  }
  return name == "DoesNotExist" ? Selector::Operator::does_not_exist : Selector::Operator::in;
}

}  // namespace

ObjectKey key_of(json::Value object) {
  const json::Value metadata = object["metadata"];
  return {Namespace(metadata["namespace"].text()), ObjectName(metadata["name"].text())};
}

ResourceVersion version_of(json::Value object) {
  return ResourceVersion(object["metadata"]["resourceVersion"].text());
}

void decode_metadata(json::Value object, Object& into) {
  const json::Value metadata = object["metadata"];
  into = {.key = key_of(object),
          .uid = Uid(metadata["uid"].text()),
          .version = version_of(object),
          .generation = metadata["generation"].integer().value_or(0),
          .created = decode_time(metadata["creationTimestamp"]).value_or(Timestamp()),
          .deleting = metadata["deletionTimestamp"].present()};
}

void decode_metadata(json::Value object, Owned& into, std::span<const Resource> owner_kinds) {
  const json::Value metadata = object["metadata"];
  decode_metadata(object, into);
  for (const json::Value reference : metadata["ownerReferences"].items()) {
    if (reference["controller"].boolean() == true) {
      const auto known = std::ranges::find_if(owner_kinds, [&](const Resource& resource) {
        return reference["kind"].string() == resource.kind.str() &&
               reference["apiVersion"].string() == resource.api_version();
      });
      into.owner = {known != owner_kinds.end() ? known->kind : Kind(),
                    ObjectName(reference["name"].text()), Uid(reference["uid"].text())};
    }
  }
  into.finalizers = decode_texts(metadata["finalizers"]);
  into.deleted = decode_time(metadata["deletionTimestamp"]);
}

std::optional<int> decode_count(json::Value number) {
  const auto value = number.integer();
  if (!value) {
    return std::nullopt;
  }
  using Limits = std::numeric_limits<int>;
  return static_cast<int>(std::clamp<std::int64_t>(*value, Limits::min(), Limits::max()));
}

std::optional<Timestamp> decode_time(json::Value text) {
  const auto written = text.string();
  return written ? parse_timestamp(*written) : std::nullopt;
}

std::vector<std::string> decode_texts(json::Value array) {
  std::vector<std::string> texts;
  std::ranges::transform(array.items(), std::back_inserter(texts), &json::Value::text);
  return texts;
}

Labels decode_labels(json::Value map) {
  Labels labels;
  for (const auto& [key, value] : map.members()) {
    labels.emplace(key, value.text());
  }
  return labels;
}

Labels decode_own_annotations(json::Value object) {
  Labels annotations;
  for (const auto& [name, value] : object["metadata"]["annotations"].members()) {
    if (name.starts_with(annotation_prefix) && value.present()) {
      annotations.emplace(name.substr(annotation_prefix.size()), value.text());
    }
  }
  return annotations;
}

Selector decode_selector(json::Value value) {
  Selector selector;
  for (const auto& [key, label] : decode_labels(value["matchLabels"])) {
    selector.requirements.push_back({.key = key, .values = {label}});
  }
  for (const json::Value each : value["matchExpressions"].items()) {
    selector.requirements.push_back({each["key"].text(), operator_named(each["operator"].text()),
                                     decode_texts(each["values"])});
  }
  return selector;
}

std::vector<Condition> decode_conditions(json::Value array) {
  std::vector<Condition> conditions;
  for (const json::Value each : array.items()) {
    conditions.push_back({each["type"].text(), each["status"].string() == "True",
                          each["reason"].text(), each["message"].text(),
                          each["observedGeneration"].integer().value_or(0),
                          decode_time(each["lastTransitionTime"]).value_or(Timestamp())});
  }
  return conditions;
}

SecretData decode_secret(json::Value object) {
  SecretData data;
  for (const auto& [key, value] : object["data"].members()) {
    data.emplace(key, Secret(decode_base64(value.text()).value_or("")));
  }
  return data;
}

SecretData decode_config_map(json::Value object) {
  SecretData data;
  for (const auto& [key, value] : object["data"].members()) {
    data.emplace(key, Secret(value.text()));
  }
  return data;
}

}  // namespace autoscaler::k8s
