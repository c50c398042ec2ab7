#include "k8s/patches.h"

#include <algorithm>

namespace autoscaler::k8s {
namespace {

// A merge patch replaces a list whole, so it must not apply to a version that we have not seen.
json::Text finalizers_patch(const Owned& object, const std::vector<std::string>& finalizers) {
  return json::Object{{"metadata", json::Object{{"resourceVersion", object.version.str()},
                                                {"finalizers", finalizers}}}};
}

}  // namespace

json::Writer& begin_patch(json::Writer& patch, const ResourceVersion& version) {
  patch.begin_object().key("metadata").begin_object();
  return patch.key("resourceVersion").string(version.str());
}

void write_or_remove(json::Writer& patch, std::string_view name, const std::string& value) {
  value.empty() ? patch.key(name).null() : patch.key(name).string(value);
}

void write_time(json::Writer& patch, std::string_view name, std::optional<Timestamp> time) {
  if (time) {
    patch.key(name).string(format_timestamp(*time));
  }
}

void write_annotation(json::Writer& metadata, const AnnotationChange& annotation) {
  metadata.key("annotations").begin_object();
  write_or_remove(metadata, std::string(annotation_prefix).append(annotation.name),
                  annotation.value);
  metadata.end_object();
}

std::string version_patch(const ResourceVersion& version) {
  json::Writer patch;
  return begin_patch(patch, version).end_object().end_object().str();
}

std::string annotation_patch(const ResourceVersion& version, const AnnotationChange& annotation) {
  json::Writer patch;
  write_annotation(begin_patch(patch, version), annotation);
  return patch.end_object().end_object().str();
}

json::Text add_finalizers(const Owned& object, const std::vector<std::string>& names) {
  std::vector<std::string> finalizers = object.finalizers;
  std::ranges::copy_if(names, std::back_inserter(finalizers),
                       [&](const std::string& name) { return !object.has_finalizer(name); });
  return finalizers_patch(object, finalizers);
}

json::Text remove_finalizers(const Owned& object, const std::vector<std::string>& names) {
  std::vector<std::string> finalizers = object.finalizers;
  for (const std::string& name : names) {
    std::erase(finalizers, name);
  }
  return finalizers_patch(object, finalizers);
}

json::Text annotate(const Object& object, const std::string& name, const std::string& value) {
  return json::Object{{"metadata", json::Object{{"uid", object.uid.str()},
                                                {"annotations", json::Object{{name, value}}}}}};
}

json::Array owner_references(std::string_view api_version, const Owner& owner) {
  const json::Object reference{{"apiVersion", api_version}, {"kind", owner.kind.str()},
                               {"name", owner.name.str()},  {"uid", owner.uid.str()},
                               {"controller", true},        {"blockOwnerDeletion", true}};
  return {json::Text(reference)};
}

json::Array encode_conditions(const std::vector<Condition>& conditions) {
  json::Array all;
  for (const Condition& each : conditions) {
    all.emplace_back(json::Object{{"type", each.type},
                                  {"status", each.is_true ? "True" : "False"},
                                  {"reason", each.reason},
                                  {"message", each.message},
                                  {"observedGeneration", each.generation},
                                  {"lastTransitionTime", format_timestamp(each.since)}});
  }
  return all;
}

}  // namespace autoscaler::k8s
