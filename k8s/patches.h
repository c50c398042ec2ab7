#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/formats/json_text.h"
#include "k8s/condition.h"
#include "k8s/owned.h"

// Merge patches that any kind can take.
namespace autoscaler::k8s {

// Begins one that applies only at `version`, and leaves its metadata object open.
json::Writer& begin_patch(json::Writer& patch, const ResourceVersion& version);
// An empty value removes the field, and an absent time leaves it as it is.
void write_or_remove(json::Writer& patch, std::string_view name, const std::string& value);
void write_time(json::Writer& patch, std::string_view name, std::optional<Timestamp> time);

struct AnnotationChange {
  std::string_view name;  // Without annotation_prefix.
  std::string value;      // Empty to remove it.
};
void write_annotation(json::Writer& metadata, const AnnotationChange& annotation);

// These apply only to the version given. The first changes nothing.
std::string version_patch(const ResourceVersion& version);
std::string annotation_patch(const ResourceVersion& version, const AnnotationChange& annotation);
json::Text add_finalizers(const Owned& object, const std::vector<std::string>& names);
json::Text remove_finalizers(const Owned& object, const std::vector<std::string>& names);

// It applies to any version of this object, but not to a later object of its name.
json::Text annotate(const Object& object, const std::string& name, const std::string& value);

// These two are parts of an object. The first makes it `owner`'s.
json::Array owner_references(std::string_view api_version, const Owner& owner);
json::Array encode_conditions(const std::vector<Condition>& conditions);

inline json::Array owner_references(const Resource& kind, const Owned& owner) {
  return owner_references(kind.api_version(), owner.as_owner(kind.kind));
}

}  // namespace autoscaler::k8s
