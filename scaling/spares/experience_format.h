#pragma once

// An Experience as it is stored. Users' clusters hold this format, so every later version must read
// it. docs/spares.md describes it.

#include <string>

#include "scaling/spares/rules/experience.h"

namespace autoscaler::scaling {

inline constexpr std::string_view experience_annotation = "experience";

struct StoredExperience {
  std::optional<Experience::State> state;  // Absent if there is none that can be read.
  bool is_newer = false;                   // A later version wrote it, so it must be left alone.
};

StoredExperience decode_experience(std::string_view text);
std::string encode_experience(const Experience::State& state);

}  // namespace autoscaler::scaling
