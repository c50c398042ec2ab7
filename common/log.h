#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

// Structured logging to standard error, one line a record. Values may be any text from outside.
namespace autoscaler::log {

enum class Level : std::uint8_t { debug, info, warn, error };
enum class Format : std::uint8_t { text, json };

struct Field {
  std::string_view key;
  std::string_view value;
};
using Fields = std::initializer_list<Field>;

// Records are written while this exists, by a thread of its own so that a slow reader cannot stall
// the loop. If that thread falls far behind, the oldest are dropped. Destroying it flushes, for at
// most a second.
class Output {
 public:
  // If there is a `mode`, every record names it.
  Output(Level threshold, Format format, std::string_view mode = {});
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
};

// Those that the reader was too slow for, or that could not be written.
std::uint64_t dropped_lines();

void write(Level level, std::string_view message, Fields fields);

inline void debug(std::string_view message, Fields fields = {}) {
  write(Level::debug, message, fields);
}
inline void info(std::string_view message, Fields fields = {}) {
  write(Level::info, message, fields);
}
inline void warn(std::string_view message, Fields fields = {}) {
  write(Level::warn, message, fields);
}
inline void error(std::string_view message, Fields fields = {}) {
  write(Level::error, message, fields);
}

// A record without its time and, in JSON, without its braces.
std::string render(Format format, Level level, std::string_view message, Fields fields);

}  // namespace autoscaler::log
