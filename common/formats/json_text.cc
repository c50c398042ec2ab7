#include "common/formats/json_text.h"

namespace autoscaler::json {

Text::Text(std::string_view string) : encoded_(Writer().string(string).str()) {}

Text::Text(Value value) : encoded_(Writer().value(value).str()) {}

Text::Text(const Array& items) {
  Writer out;
  out.begin_array();
  for (const Text& item : items) {
    out.encoded(item.str());
  }
  encoded_ = out.end_array().str();
}

Text::Text(const Object& members) {
  Writer out;
  out.begin_object();
  for (const auto& [key, value] : members) {
    out.key(key).encoded(value.str());
  }
  encoded_ = out.end_object().str();
}

Document Text::parsed() const {
  // A string from a flag may not be UTF-8. The whole then reads as missing.
  auto document = Document::parse(encoded_);
  return std::move(document ? *document : *Document::parse("null"));
}

Object object_of(Value value) {
  Object object;
  for (const auto& [key, member] : value.members()) {
    if (member.present()) {
      object.emplace(key, member);
    }
  }
  return object;
}

Array array_of(Value value) {
  const std::vector<Value> items = value.items();
  return {items.begin(), items.end()};
}

}  // namespace autoscaler::json
