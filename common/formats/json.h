#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/result.h"

// The only way to RapidJSON, which is safe on untrusted input with just one set of options.
namespace autoscaler::json {

// A view into a Document, which must outlive it. Looking into a value that is missing or of
// another type gives a missing value, so a chain of lookups needs one check at its end.
class Value {
 public:
  Value() = default;

  Value operator[](std::string_view key) const;

  // False when missing or null.
  bool present() const;
  bool is_object() const;
  bool is_array() const;

  std::optional<std::string_view> string() const;
  std::optional<std::int64_t> integer() const;
  std::optional<bool> boolean() const;

  // The string, or "" for anything else.
  std::string text() const { return std::string(string().value_or("")); }

  std::vector<Value> items() const;
  std::vector<std::pair<std::string_view, Value>> members() const;

 private:
  friend class Document;
  friend class Writer;
  explicit Value(const void* node) : node_(node) {}

  const void* node_ = nullptr;
};

class Document {
 public:
  // Refuses invalid UTF-8, trailing bytes, nesting past `max_depth`, and more than a million
  // values. Parsing does not recurse.
  static Result<Document> parse(std::string_view text,
                                std::size_t max_depth = std::numeric_limits<std::size_t>::max());

  Document(Document&&) noexcept;
  Document& operator=(Document&&) noexcept;
  ~Document();

  Value root() const;

 private:
  Document();

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Writes compact JSON. The caller balances every begin with its end.
class Writer {
 public:
  Writer();
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  Writer& begin_object();
  Writer& end_object();
  Writer& begin_array();
  Writer& end_array();
  Writer& key(std::string_view name);
  Writer& string(std::string_view value);
  Writer& integer(std::int64_t value);
  Writer& boolean(bool value);
  Writer& null();
  // `literal` is a number in JSON's syntax.
  Writer& number(std::string_view literal);
  Writer& value(Value value);
  // `json` is one whole value.
  Writer& encoded(std::string_view json);

  std::string str() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Applies a merge patch, but keeps its nulls, which read as missing. So it also joins two patches.
// Both are JSON objects that have been parsed or written here before.
std::string merge(std::string_view base, std::string_view patch);

}  // namespace autoscaler::json
