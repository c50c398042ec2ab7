#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autoscaler::scaling {

// What `doctor` has found.
struct Checkup {
  enum class Severity : std::uint8_t { warning, error };
  struct Finding {
    Severity severity = Severity::warning;
    std::string_view check;
    std::string subject;
    std::string message;
    std::string fix;
  };
  struct Passed {
    std::string_view check;
    std::string message;
  };

  // The findings from here on belong to `name`.
  void begin(std::string_view name) {
    check = name;
    findings_before = findings.size();
  }
  void warn(std::string subject, std::string message, std::string fix) {
    findings.push_back(
        {Severity::warning, check, std::move(subject), std::move(message), std::move(fix)});
  }
  void fail(std::string subject, std::string message, std::string fix) {
    findings.push_back(
        {Severity::error, check, std::move(subject), std::move(message), std::move(fix)});
  }
  // What someone should know, though nothing is wrong.
  void note(std::string message) { passed.push_back({check, std::move(message)}); }
  // It counts only if the check has found nothing.
  void pass(std::string message) {
    if (findings.size() == findings_before) {
      passed.push_back({check, std::move(message)});
    }
  }

  std::vector<Finding> findings;
  std::vector<Passed> passed;
  std::string_view check;
  std::size_t findings_before = 0;
};

}  // namespace autoscaler::scaling
