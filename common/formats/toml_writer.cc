// The writers of toml++ and toml11 each mangle some keys or strings, so this one quotes as JSON
// does.

#include <algorithm>

#include "common/formats/json_text.h"
#include "common/formats/toml.h"
#include "common/text.h"

namespace autoscaler {
namespace {

// Every escape of RapidJSON's is one of TOML's, which needs one more.
std::string quoted_text(std::string_view text) {
  std::string escaped;
  const json::Text encoded(text);
  for (const char c : encoded.str()) {
    escaped += c == '\x7f' ? std::string("\\u007F") : std::string(1, c);
  }
  return escaped;
}

std::string key_of(std::string_view key) {
  constexpr std::string_view bare =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  return !key.empty() && key.find_first_not_of(bare) == std::string_view::npos ? std::string(key)
                                                                               : quoted_text(key);
}

std::string in_line(json::Value value) {
  std::vector<std::string> parts;
  for (const json::Value item : value.items()) {
    if (item.present()) {
      parts.push_back(in_line(item));
    }
  }
  for (const auto& [key, member] : value.members()) {
    if (member.present()) {
      parts.push_back(key_of(key) + " = " + in_line(member));
    }
  }
  if (value.is_array() || value.is_object()) {
    return fmt::format("{}{}{}", value.is_array() ? '[' : '{', join(parts, ", "),
                       value.is_array() ? ']' : '}');
  }
  return value.string() ? quoted_text(value.text()) : json::Text(value).str();
}

bool is_list_of_tables(json::Value value) {
  const std::vector<json::Value> items = value.items();
  return !items.empty() && std::ranges::all_of(items, &json::Value::is_object);
}

// A table's own values must come before the tables in it.
void write_table(json::Value table, const std::string& path, std::string& out) {
  const auto members = table.members();
  for (const auto& [key, value] : members) {
    if (value.present() && !value.is_object() && !is_list_of_tables(value)) {
      out += fmt::format("{} = {}\n", key_of(key), in_line(value));
    }
  }
  for (const auto& [key, value] : members) {
    const std::string name = path + key_of(key);
    if (value.is_object()) {
      out += fmt::format("\n[{}]\n", name);
      write_table(value, name + '.', out);
    } else if (is_list_of_tables(value)) {
      for (const json::Value item : value.items()) {
        out += fmt::format("\n[[{}]]\n", name);
        write_table(item, name + '.', out);
      }
    }
  }
}

}  // namespace

std::string write_toml(json::Value table) {
  std::string out;
  write_table(table, "", out);
  return out;
}

}  // namespace autoscaler
