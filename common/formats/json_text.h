#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/json.h"

// JSON as plain values, for making an object out of pieces of others.
namespace autoscaler::json {

class Text;
using Array = std::vector<Text>;
using Object = std::map<std::string, Text, std::less<>>;

// One encoded value. Whatever JSON can hold converts to it, so that objects nest as they read.
class Text {
 public:
  Text() = default;
  Text(std::string_view string);
  Text(const std::string& string) : Text(std::string_view(string)) {}
  Text(const char* string) : Text(std::string_view(string)) {}
  Text(bool boolean) : encoded_(boolean ? "true" : "false") {}
  Text(int integer) : encoded_(std::to_string(integer)) {}
  Text(std::int64_t integer) : encoded_(std::to_string(integer)) {}
  Text(Value value);
  Text(const Array& items);
  Text(const Object& members);
  Text(const std::vector<std::string>& strings) : Text(Array(strings.begin(), strings.end())) {}

  const std::string& str() const { return encoded_; }
  Document parsed() const;

 private:
  std::string encoded_ = "null";
};

// Both are empty for a value of another type. Members that are null are left out.
Object object_of(Value value);
Array array_of(Value value);

}  // namespace autoscaler::json
