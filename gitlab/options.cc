#include "gitlab/options.h"

#include <fmt/format.h>

#include "common/digest.h"

namespace autoscaler::gitlab {
namespace {

struct Field {
  const char* name;
  std::optional<json::Text> value;
  std::optional<json::Text> usual;  // GitLab's default, if an update can change the field.
};

template <typename T>
std::optional<json::Text> given(const std::optional<T>& value) {
  return value ? std::optional(json::Text(*value)) : std::nullopt;
}

template <typename T>
std::optional<json::Text> unless_empty(const T& value) {
  return value.empty() ? std::nullopt : std::optional(json::Text(value));
}

std::vector<Field> fields_of(const Options& options) {
  return {{"runner_type", unless_empty(options.runner_type)},
          {"group_id", given(options.group_id)},
          {"project_id", given(options.project_id)},
          {"description", unless_empty(options.description), ""},
          {"paused", given(options.paused), false},
          {"locked", given(options.locked), false},
          {"run_untagged", given(options.run_untagged), true},
          {"tag_list", unless_empty(options.tag_list), json::Array()},
          {"access_level", unless_empty(options.access_level), "not_protected"},
          {"maximum_timeout", given(options.maximum_timeout), json::Text()},
          {"maintenance_note", unless_empty(options.maintenance_note), ""}};
}

// Go also escapes what a web page could misread, and writes its escapes in lower case.
std::string as_go_writes(std::string_view json) {
  std::string text;
  while (!json.empty()) {
    std::size_t length = 1;
    if (json.starts_with("\\")) {
      length = json.starts_with("\\u") ? 6 : 2;
      text += to_lower(json.substr(0, length));
    } else if (json.starts_with("\u2028") || json.starts_with("\u2029")) {
      length = 3;
      text += json.starts_with("\u2028") ? "\\u2028" : "\\u2029";
    } else if (json.front() == '<' || json.front() == '>' || json.front() == '&') {
      text += fmt::format("\\u{:04x}", static_cast<int>(json.front()));
    } else {
      text += json.front();
    }
    json.remove_prefix(length);
  }
  return text;
}

}  // namespace

Options decode_options(json::Value object) {
  Options options{.runner_type = object["runner_type"].text(),
                  .group_id = object["group_id"].integer(),
                  .project_id = object["project_id"].integer(),
                  .description = object["description"].text(),
                  .paused = object["paused"].boolean(),
                  .locked = object["locked"].boolean(),
                  .run_untagged = object["run_untagged"].boolean(),
                  .access_level = object["access_level"].text(),
                  .maximum_timeout = object["maximum_timeout"].integer(),
                  .maintenance_note = object["maintenance_note"].text()};
  for (const json::Value tag : object["tag_list"].items()) {
    options.tag_list.push_back(tag.text());
  }
  return options;
}

std::string encode_options(const Options& options) {
  json::Writer out;
  out.begin_object();
  for (const Field& field : fields_of(options)) {
    if (field.value) {
      out.key(field.name).encoded(field.value->str());
    }
  }
  return out.end_object().str();
}

OptionsHash hash_of(const Options& options) {
  return OptionsHash(sha1_hex(as_go_writes(encode_options(options))));
}

json::Text encode_change(const Options& before, const Options& after) {
  json::Object change;
  for (const Field& field : fields_of(before)) {
    if (field.usual && field.value) {
      change[field.name] = *field.usual;
    }
  }
  for (const Field& field : fields_of(after)) {
    if (field.usual && field.value) {
      change[field.name] = *field.value;
    }
  }
  return change;
}

}  // namespace autoscaler::gitlab
