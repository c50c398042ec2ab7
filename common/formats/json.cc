#include "common/formats/json.h"

#include <algorithm>
#include <charconv>
#include <span>

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "common/text.h"

namespace autoscaler::json {
namespace {

using rapidjson::SizeType;

// RapidJSON 1.1.0 overflows the stack when it recurses, crashes converting some numbers, and reads
// past the input when it validates in place. So it does none of those: check_bytes() validates.
constexpr unsigned safe_flags = rapidjson::kParseIterativeFlag |
                                rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseInsituFlag;

// Its vector instructions read whole blocks, up to the one that holds the first NUL.
constexpr std::size_t padding = 16;

// A value takes 16 bytes or more in a tree, and as few as two in the text.
constexpr std::size_t max_values = 1'000'000;

bool is_plain(char c) {
  // Without branches, so that a run of them is checked with vector instructions.
  return (static_cast<int>(static_cast<signed char>(c) >= ' ') | static_cast<int>(c == '\n') |
          static_cast<int>(c == '\t') | static_cast<int>(c == '\r')) != 0;
}

// JSON is UTF-8, and has no control character but white space. RapidJSON would let a few through.
Result<> check_bytes(std::string_view text) {
  constexpr std::size_t block = 256;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(at + block, text.size());
    unsigned char others = 0;
    for (std::size_t i = at; i < end; ++i) {
      others |= is_plain(text[i]) ? 0 : 1;
    }
    at = others == 0 ? end : at;
    while (at < end) {
      rapidjson::MemoryStream stream(&text[at], text.size() - at);
      unsigned code_point = 0;
      if (!rapidjson::UTF8<>::Decode(stream, &code_point)) {
        return failure("not JSON at byte {}: Invalid encoding in string.", at);
      }
      if (code_point < ' ' && !is_plain(text[at])) {
        return failure("not JSON at byte {}: A control character must be escaped.", at);
      }
      at += stream.Tell();
    }
  }
  return Ok{};
}

// RapidJSON takes an escape for the second half of a surrogate pair, alone, and makes bytes of it
// that are not UTF-8. They become U+FFFD, as in Go, so that what we write can be read again.
void replace_lone_surrogates(std::string& text) {
  for (auto at = text.find('\xED'); at != std::string::npos; at = text.find('\xED', at + 1)) {
    if (static_cast<unsigned char>(text[at + 1]) >= 0xA0U) {
      std::ranges::copy(std::string_view("\xEF\xBF\xBD"), &text[at]);
    }
  }
}

// Passes parse events on to a document, limiting its size and converting numbers itself.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(rapidjson::Document& document, std::size_t max_depth)
      : document_(document), max_depth_(max_depth) {}

  bool too_deep() const { return depth_ > max_depth_; }
  bool too_large() const { return values_ > max_values; }

  // RapidJSON chooses these names, and finds them without virtual calls.
  // NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
  bool Null() { return count() && document_.Null(); }
  bool Bool(bool value) { return count() && document_.Bool(value); }
  bool RawNumber(const char* text, SizeType length, bool /*copy*/) {
    if (const auto integer = parse_integer({text, length})) {
      return count() && document_.Int64(*integer);
    }
    double fraction = 0;  // And so it stays if it is out of range.
    std::from_chars(text, text + length, fraction);
    return count() && document_.Double(fraction);
  }
  bool String(const char* text, SizeType length, bool copy) {
    return count() && document_.String(text, length, copy);
  }
  bool StartObject() { return count() && ++depth_ <= max_depth_ && document_.StartObject(); }
  bool StartArray() { return count() && ++depth_ <= max_depth_ && document_.StartArray(); }
  bool EndObject(SizeType size) {
    --depth_;
    return document_.EndObject(size);
  }
  bool EndArray(SizeType size) {
    --depth_;
    return document_.EndArray(size);
  }
  // NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

 private:
  bool count() { return ++values_ <= max_values; }

  rapidjson::Document& document_;
  std::size_t max_depth_;
  std::size_t depth_ = 0;
  std::size_t values_ = 0;
};

const rapidjson::Value& unwrap(const void* node) {
  static const rapidjson::Value missing;
  return node != nullptr ? *static_cast<const rapidjson::Value*>(node) : missing;
}

// GetObject() does not compile without RapidJSON's own iterator class, which C++20 warns about.
auto members_of(const rapidjson::Value& object) {
  return std::span(object.MemberBegin(), object.MemberEnd());
}

std::string_view view(const rapidjson::Value& string) {
  return {string.GetString(), string.GetStringLength()};
}

void write_merged(Writer& out, Value base, Value patch) {
  if (!base.is_object() || !patch.is_object()) {
    out.value(patch);
    return;
  }
  const auto changes = patch.members();
  out.begin_object();
  for (const auto& [key, value] : base.members()) {
    if (std::ranges::count(changes, key, &std::pair<std::string_view, Value>::first) == 0) {
      out.key(key).value(value);
    }
  }
  for (const auto& [key, value] : changes) {
    write_merged(out.key(key), base[key], value);
  }
  out.end_object();
}

}  // namespace

Value Value::operator[](std::string_view key) const {
  if (is_object()) {
    for (const auto& member : members_of(unwrap(node_))) {
      if (view(member.name) == key) {
        return Value(&member.value);
      }
    }
  }
  return {};
}

bool Value::present() const {
  return !unwrap(node_).IsNull();
}

bool Value::is_object() const {
  return unwrap(node_).IsObject();
}

bool Value::is_array() const {
  return unwrap(node_).IsArray();
}

std::optional<std::string_view> Value::string() const {
  const auto& node = unwrap(node_);
  return node.IsString() ? std::optional(view(node)) : std::nullopt;
}

std::optional<std::int64_t> Value::integer() const {
  const auto& node = unwrap(node_);
  return node.IsInt64() ? std::optional(node.GetInt64()) : std::nullopt;
}

std::optional<bool> Value::boolean() const {
  const auto& node = unwrap(node_);
  return node.IsBool() ? std::optional(node.GetBool()) : std::nullopt;
}

std::vector<Value> Value::items() const {
  std::vector<Value> items;
  if (is_array()) {
    items.reserve(unwrap(node_).Size());
    for (const auto& item : unwrap(node_).GetArray()) {
      items.push_back(Value(&item));
    }
  }
  return items;
}

std::vector<std::pair<std::string_view, Value>> Value::members() const {
  std::vector<std::pair<std::string_view, Value>> members;
  if (is_object()) {
    for (const auto& member : members_of(unwrap(node_))) {
      members.emplace_back(view(member.name), Value(&member.value));
    }
  }
  return members;
}

struct Document::Impl {
  std::string text;  // The tree's strings point into it.
  // Freeing a chunk of the default 64 KiB makes malloc tidy its whole heap.
  rapidjson::MemoryPoolAllocator<> nodes{8U << 10U};
  rapidjson::Document tree{&nodes};
};

Document::Document() : impl_(std::make_unique<Impl>()) {}
Document::Document(Document&&) noexcept = default;
Document& Document::operator=(Document&&) noexcept = default;
Document::~Document() = default;

Result<Document> Document::parse(std::string_view text, std::size_t max_depth) {
  if (const auto checked = check_bytes(text); !checked) {
    return checked.error();
  }
  Document document;
  std::string& copy = document.impl_->text;
  copy.reserve(text.size() + padding);
  copy.append(text).append(padding, '\0');
  rapidjson::InsituStringStream stream(copy.data());
  Builder builder(document.impl_->tree, max_depth);
  rapidjson::ParseResult parsed;
  auto generate = [&](rapidjson::Document& /*tree*/) {
    parsed = rapidjson::Reader().Parse<safe_flags>(stream, builder);
    return !parsed.IsError();
  };
  document.impl_->tree.Populate(generate);

  if (builder.too_deep()) {
    return failure("JSON is nested deeper than {} levels", max_depth);
  }
  if (builder.too_large()) {
    return Error{fmt::format("JSON with more than {} values", max_values), std::errc::message_size};
  }
  if (parsed.IsError()) {
    return failure("not JSON at byte {}: {}", parsed.Offset(),
                   rapidjson::GetParseError_En(parsed.Code()));
  }
  replace_lone_surrogates(copy);
  return document;
}

Value Document::root() const {
  return Value(static_cast<const rapidjson::Value*>(&impl_->tree));
}

struct Writer::Impl {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> out{buffer};
};

Writer::Writer() : impl_(std::make_unique<Impl>()) {}
Writer::~Writer() = default;

Writer& Writer::begin_object() {
  impl_->out.StartObject();
  return *this;
}

Writer& Writer::end_object() {
  impl_->out.EndObject();
  return *this;
}

Writer& Writer::begin_array() {
  impl_->out.StartArray();
  return *this;
}

Writer& Writer::end_array() {
  impl_->out.EndArray();
  return *this;
}

Writer& Writer::key(std::string_view name) {
  return string(name);
}

Writer& Writer::string(std::string_view value) {
  // An empty view may have no data, which RapidJSON asserts on.
  impl_->out.String(value.empty() ? "" : value.data(), static_cast<SizeType>(value.size()));
  return *this;
}

Writer& Writer::integer(std::int64_t value) {
  impl_->out.Int64(value);
  return *this;
}

Writer& Writer::boolean(bool value) {
  impl_->out.Bool(value);
  return *this;
}

Writer& Writer::null() {
  impl_->out.Null();
  return *this;
}

Writer& Writer::number(std::string_view literal) {
  impl_->out.RawValue(literal.data(), literal.size(), rapidjson::kNumberType);
  return *this;
}

Writer& Writer::value(Value value) {
  unwrap(value.node_).Accept(impl_->out);
  return *this;
}

Writer& Writer::encoded(std::string_view json) {
  impl_->out.RawValue(json.data(), json.size(), rapidjson::kObjectType);
  return *this;
}

std::string Writer::str() const {
  return {impl_->buffer.GetString(), impl_->buffer.GetSize()};
}

std::string merge(std::string_view base, std::string_view patch) {
  Writer out;
  write_merged(out, Document::parse(base)->root(), Document::parse(patch)->root());
  return out.str();
}

}  // namespace autoscaler::json
