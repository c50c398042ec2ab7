#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/formats/json.h"
#include "k8s/condition.h"
#include "k8s/owned.h"
#include "k8s/selector.h"

// From JSON to the parts that typed views share. Decoding cannot fail: a field of the wrong type
// counts as absent, so that one odd object never stops a watch.
namespace autoscaler::k8s {

ObjectKey key_of(json::Value object);
ResourceVersion version_of(json::Value object);
void decode_metadata(json::Value object, Object& into);
// `owner_kinds` are those that its owner may be recognised as.
void decode_metadata(json::Value object, Owned& into, std::span<const Resource> owner_kinds);

// A view that has only its metadata so far.
template <typename View>
View with_metadata(json::Value object) {
  View view;
  decode_metadata(object, view);
  return view;
}

// It is clamped, since schemas put no bound on integers.
std::optional<int> decode_count(json::Value number);
std::optional<Timestamp> decode_time(json::Value text);
std::vector<std::string> decode_texts(json::Value array);

// A map of strings, such as an object's labels.
Labels decode_labels(json::Value map);
// An object's annotations that have annotation_prefix, by the rest of their names.
Labels decode_own_annotations(json::Value object);
Selector decode_selector(json::Value value);
std::vector<Condition> decode_conditions(json::Value array);

using SecretData = std::map<std::string, Secret, std::less<>>;
SecretData decode_secret(json::Value object);
SecretData decode_config_map(json::Value object);

}  // namespace autoscaler::k8s
