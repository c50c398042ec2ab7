#pragma once

#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "scaling/hra/rules/waiting.h"

namespace autoscaler::server {

// What `explain` has found.
struct Explanation {
  struct Candidate {
    k8s::ObjectKey pool;
    bool can_take = false;
    std::string reason;
    std::vector<github::Label> missing_labels;
  };
  struct Held {
    k8s::ObjectKey pool;
    scaling::JobRecord record;
    Timestamp expires;
    scaling::Wait wait;
  };

  github::Job job;
  bool has_labels = true;
  std::optional<k8s::ObjectKey> chosen;
  std::string reason;
  std::optional<Held> held;
  std::vector<Candidate> candidates;
  std::vector<std::string> notes;
};

std::string as_text(const Explanation& explanation, Timestamp now);
std::string as_json(const Explanation& explanation);

}  // namespace autoscaler::server
