#include <algorithm>

#include "github/webhooks/workflow_job.h"
#include "tests/fuzz/fuzz.h"

namespace autoscaler::fuzz {

// A job that is accepted has a name that can be stored, and a refusal fits on one line.
void try_input(std::string_view input) {
  for (const char* type : {"application/json", "application/x-www-form-urlencoded"}) {
    const auto body = github::parse_delivery_body(type, input);
    const auto event = body ? github::parse_workflow_job(body->root()) : body.error();
    const std::string text = event ? event->job.display_name() : event.error().message;
    require(!text.empty() && printable(text) == text);
    require(!event || (event->job.id.value() > 0 && std::ranges::count(text, '/') == 1));
  }
}

}  // namespace autoscaler::fuzz
