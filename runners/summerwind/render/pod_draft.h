#pragma once

#include <string>
#include <vector>

#include "common/formats/json_text.h"

// A pod's spec while it is put together. Only what gets edited is taken apart; all else stays as
// the user wrote it.
namespace autoscaler::runners::summerwind {

// Whether an entry of `env` has a value, or takes one from somewhere.
bool gives_a_value(json::Value variable);

// Variables, mounts or volumes.
class NamedList {
 public:
  void append(json::Value items);
  void append(const std::string& name, json::Object fields);
  // The user's own entry of that name wins.
  void append_default(const std::string& name, json::Object fields);
  // For variables: the same, unless the user's is empty.
  void fill_in(const std::string& name, json::Object fields);
  void remove(std::string_view name);

  bool has(std::string_view name) const;
  bool has_value(std::string_view name) const;
  bool empty() const { return items_.empty(); }
  json::Array json() const;

 private:
  std::vector<std::pair<std::string, json::Text>> items_;
};

struct ContainerDraft {
  static ContainerDraft from(json::Value container);

  void set_variable(const std::string& variable, const std::string& value) {
    env.append(variable, {{"value", value}});
  }
  // The one at that path, if there is one.
  std::optional<json::Text> mount_at(std::string_view path) const;
  // The user's own mount at that path wins.
  void mount(const std::string& volume, const std::string& path);
  // Sets a member of one of `fields`.
  void set_within(const std::string& field, const std::string& key, json::Text value);

  json::Text json() const;

  std::string name;
  std::string image;
  NamedList env;
  NamedList mounts;
  json::Array args;
  json::Object fields;
};

struct PodDraft {
  static PodDraft from(json::Value spec);

  // Null if there is none. Adding a container ends the pointer.
  ContainerDraft* find(std::string_view name);
  ContainerDraft& runner();

  json::Text json() const;

  std::vector<ContainerDraft> containers;  // The runner's is among them.
  NamedList volumes;
  json::Object fields;
};

}  // namespace autoscaler::runners::summerwind
