#include "common/formats/documents.h"

#include "tests/fuzz/fuzz.h"

namespace autoscaler::fuzz {

// Any text gives objects or an error that names its file.
void try_input(std::string_view input) {
  const auto documents = parse_documents(std::string(input), "f");
  if (!documents) {
    require(documents.error().message.starts_with("f:"));
    return;
  }
  for (const SavedDocument& document : *documents) {
    const auto parsed = json::Document::parse(document.json);
    require(parsed && parsed->root().is_object() && document.where("a.b[0]").starts_with("f:"));
  }
}

}  // namespace autoscaler::fuzz
