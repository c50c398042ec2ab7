#pragma once

// Catch2 2 or 3, whichever the distribution has.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#else
#include <catch2/catch.hpp>
// Version 2 cannot skip a case. This leaves it with the word that version 3 prints, and ctest
// reads.
#define SKIP(reason) \
  return fmt::print("SKIPPED: {}: {}\n", Catch::getResultCapture().getCurrentTestName(), reason)
#endif

#include "common/result.h"
#include "common/time.h"

namespace autoscaler::test {

#if __has_include(<catch2/catch_test_macros.hpp>)
inline auto has(const std::string& text) {
  return Catch::Matchers::ContainsSubstring(text);
}
#else
inline auto has(const std::string& text) {
  return Catch::Matchers::Contains(text);
}
#endif

// The value of a result that must have one.
template <typename T, typename E>
T must(Result<T, E> result) {
  if (!result) {
    FAIL(result.error().message);
  }
  return std::move(*result);
}

// The message of a result that must have failed.
template <typename T, typename E>
std::string error_of(const Result<T, E>& result) {
  REQUIRE_FALSE(result);
  return result.error().message;
}

}  // namespace autoscaler::test

template <>
struct Catch::StringMaker<autoscaler::Timestamp> {
  static std::string convert(autoscaler::Timestamp time) {
    return autoscaler::format_timestamp(time);
  }
};
