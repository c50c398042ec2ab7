#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/json.h"

namespace YAML {  // NOLINT(readability-identifier-naming)
class Node;
class Exception;
}  // namespace YAML

namespace autoscaler {

// An object in a file that a person saved.
struct SavedDocument {
  // "FILE:LINE" of a field such as "spec.labels[0]", or of the nearest one around it.
  std::string where(std::string_view path = {}) const;

  std::string file;
  std::map<std::string, int, std::less<>> lines;  // By path.
  std::string json;
};

// Reads JSON or YAML as kubectl does: several documents, Lists and arrays, anchors and merge keys.
// An error starts with "FILE:LINE".
Result<std::vector<SavedDocument>> parse_documents(std::string text, const std::string& file);

// For other readers of YAML. The first throws as yaml-cpp does, and the second explains what it
// threw about `text`.
std::string to_json(const YAML::Node& node);
std::string describe_fault(const YAML::Exception& fault, std::string_view text);

// `path` is a file, or "-" for standard input. `decode` may first undo an encoding. It blocks.
Result<std::vector<SavedDocument>> read_documents(
    const std::string& path, std::string (*decode)(const std::string&) = nullptr);

}  // namespace autoscaler
