#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <variant>

#include <fmt/core.h>

namespace autoscaler {

// A failure from outside the program. The message names the cause and holds no secret.
struct Error {
  std::string message;
  std::errc code{};  // Set only where a caller can do something about that cause.
};

template <typename... Args>
Error failure(fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...)};
}

// The value of a Result that has nothing to return.
struct Ok {};

// A value or the reason why there is none. Reading the side that is absent is a bug, and throws.
template <typename T = Ok, typename E = Error>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(E error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }

  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const E& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, E> state_;
};

}  // namespace autoscaler
