#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scaling/rules/pool_id.h"

namespace autoscaler::scaling {

// What `explain --tags` has found.
struct TagSearch {
  enum class Verdict : std::uint8_t { eligible, unknown, refused };

  struct Candidate {
    PoolId pool;
    std::string entry;
    Verdict verdict = Verdict::unknown;
    std::string reason;
    std::vector<std::string> missing_tags;
  };

  std::vector<std::string> tags;  // The question.
  std::vector<Candidate> candidates;
  std::vector<std::string> notes;
};

}  // namespace autoscaler::scaling
