#include "common/environment.h"

#include <unistd.h>

namespace autoscaler {

Environment process_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (const auto equals = variable.find('='); equals != std::string_view::npos) {
      environment.emplace(variable.substr(0, equals), variable.substr(equals + 1));
    }
  }
  return environment;
}

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found != environment.end() ? std::string_view(found->second) : "";
}

}  // namespace autoscaler
