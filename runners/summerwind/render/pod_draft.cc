#include "runners/summerwind/render/pod_draft.h"

#include <algorithm>
#include <filesystem>

#include "runners/summerwind/names.h"

namespace autoscaler::runners::summerwind {
namespace {

void set_list(json::Object& object, const std::string& key, const json::Array& items) {
  if (items.empty()) {
    object.erase(key);
  } else {
    object[key] = items;
  }
}

// In the images, /var/run is a link to /run.
std::filesystem::path folder_of(std::string_view path) {
  const auto folder = (std::filesystem::path("/") / path / "").lexically_normal();
  return folder == "/var/run/" ? "/run/" : folder;
}

}  // namespace

bool gives_a_value(json::Value variable) {
  return !variable["value"].text().empty() || variable["valueFrom"].present();
}

void NamedList::append(json::Value items) {
  for (const json::Value item : items.items()) {
    items_.emplace_back(item["name"].text(), item);
  }
}

void NamedList::append(const std::string& name, json::Object fields) {
  fields["name"] = name;
  items_.emplace_back(name, fields);
}

void NamedList::append_default(const std::string& name, json::Object fields) {
  if (!has(name)) {
    append(name, std::move(fields));
  }
}

void NamedList::fill_in(const std::string& name, json::Object fields) {
  if (has_value(name)) {
    return;
  }
  append_default(name, fields);
  fields["name"] = name;
  // In its place, since later variables may refer to it.
  for (auto& item : items_) {
    item.second = item.first == name ? json::Text(fields) : item.second;
  }
}

void NamedList::remove(std::string_view name) {
  std::erase_if(items_, [&](const auto& item) { return item.first == name; });
}

bool NamedList::has(std::string_view name) const {
  return std::ranges::any_of(items_, [&](const auto& item) { return item.first == name; });
}

bool NamedList::has_value(std::string_view name) const {
  return std::ranges::any_of(items_, [&](const auto& item) {
    return item.first == name && gives_a_value(item.second.parsed().root());
  });
}

json::Array NamedList::json() const {
  json::Array items;
  for (const auto& [name, item] : items_) {
    items.push_back(item);
  }
  return items;
}

ContainerDraft ContainerDraft::from(json::Value container) {
  ContainerDraft draft{.name = container["name"].text(),
                       .image = container["image"].text(),
                       .args = json::array_of(container["args"]),
                       .fields = json::object_of(container)};
  draft.env.append(container["env"]);
  draft.mounts.append(container["volumeMounts"]);
  return draft;
}

std::optional<json::Text> ContainerDraft::mount_at(std::string_view path) const {
  for (const json::Text& each : mounts.json()) {
    if (folder_of(each.parsed().root()["mountPath"].text()) == folder_of(path)) {
      return each;
    }
  }
  return std::nullopt;
}

void ContainerDraft::mount(const std::string& volume, const std::string& path) {
  if (!mount_at(path)) {
    mounts.append(volume, {{"mountPath", path}});
  }
}

void ContainerDraft::set_within(const std::string& field, const std::string& key,
                                json::Text value) {
  json::Object members = json::object_of(fields[field].parsed().root());
  members[key] = std::move(value);
  fields[field] = members;
}

json::Text ContainerDraft::json() const {
  json::Object container = fields;
  container["name"] = name;
  container["image"] = image;
  set_list(container, "env", env.json());
  set_list(container, "volumeMounts", mounts.json());
  set_list(container, "args", args);
  return container;
}

PodDraft PodDraft::from(json::Value spec) {
  PodDraft draft{.fields = json::object_of(spec)};
  std::ranges::transform(spec["containers"].items(), std::back_inserter(draft.containers),
                         ContainerDraft::from);
  if (draft.find(runner_container) == nullptr) {
    draft.containers.insert(draft.containers.begin(), {.name = std::string(runner_container)});
  }
  draft.volumes.append(spec["volumes"]);
  return draft;
}

ContainerDraft* PodDraft::find(std::string_view name) {
  const auto found = std::ranges::find(containers, name, &ContainerDraft::name);
  return found != containers.end() ? &*found : nullptr;
}

ContainerDraft& PodDraft::runner() {
  return *std::ranges::find(containers, runner_container, &ContainerDraft::name);
}

json::Text PodDraft::json() const {
  json::Object spec = fields;
  json::Array items;
  std::ranges::transform(containers, std::back_inserter(items), &ContainerDraft::json);
  spec["containers"] = items;
  set_list(spec, "volumes", volumes.json());
  return spec;
}

}  // namespace autoscaler::runners::summerwind
