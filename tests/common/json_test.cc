#include "common/formats/json.h"

#include <array>

#include "common/formats/json_text.h"
#include "common/text.h"
#include "tests/support/catch.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

using json::Document;

TEST_CASE("JSON values keep their types") {
  const auto document = must(
      Document::parse(R"({"id":3804004623172239366,"text":"7","half":1.5,"list":[true,null]})"));
  const json::Value root = document.root();
  CHECK(root["id"].integer() == 3804004623172239366);
  CHECK_FALSE(root["id"].string());
  CHECK_FALSE(root["text"].integer());
  CHECK(root["half"].present());
  CHECK_FALSE(root["half"].integer());
  CHECK(root["list"].items().at(0).boolean() == true);
  CHECK_FALSE(root["list"].items().at(1).present());
  CHECK_FALSE(root["absent"]["deeper"].present());
  CHECK(root.members().size() == 4);
}

TEST_CASE("numbers that crash RapidJSON's converter are harmless") {
  for (const std::string& number : {std::string("1.00000000001e-2147483639"), std::string("9e308"),
                                    "0." + std::string(400, '0') + '1', std::string(30, '9')}) {
    const auto document = must(Document::parse('[' + number + ']'));
    CHECK_FALSE(document.root().items().at(0).integer());
  }
}

TEST_CASE("what is not exactly one JSON document is refused") {
  using namespace std::string_literals;
  for (const std::string& text : {""s, "{"s, "{}x"s, "{}\0x"s, "\"\xf0"s, "\"\xff\""s, "{'a':1}"s,
                                  "[1,]"s, "NaN"s, "1e999"s}) {
    CAPTURE(printable(text));
    CHECK_THAT(error_of(Document::parse(text)), has("not JSON"));
  }
}

TEST_CASE("half of a surrogate pair does not make text that cannot be read again") {
  const auto document = must(json::Document::parse(R"({"\udc00":"a\udfff\ud7ff\ud83d\ude00"})"));
  CHECK(json::Text(document.root()).str() == "{\"\uFFFD\":\"a\uFFFD\uD7FF\U0001F600\"}");
}

TEST_CASE("nesting is limited exactly, and never overflows the stack") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(Document::parse(nested(64), 64));
  CHECK(error_of(Document::parse(nested(65), 64)) == "JSON is nested deeper than 64 levels");
  CHECK(Document::parse(nested(500'000)));
}

TEST_CASE("the number of values is limited exactly") {
  const auto zeros = [](std::size_t count) {
    return '[' + join(std::vector<std::string>(count, "0"), ",") + ']';
  };
  CHECK(Document::parse(zeros(999'999)));
  CHECK(error_of(Document::parse(zeros(1'000'000))) == "JSON with more than 1000000 values");
}

TEST_CASE("any string survives writing and reading, at every alignment") {
  check_property([] {
    // Mostly letters, so that the vector instructions find whole blocks to take.
    std::string text;
    for (int pieces = pick(1, 4); pieces > 0; --pieces) {
      const std::array<std::string, 4> others{std::string(1, static_cast<char>(pick(0, 0x7f))),
                                              std::string(1, static_cast<char>(pick(0, 0x1f))),
                                              "\u00e9", "\U0001f600"};
      text.append(static_cast<std::size_t>(pick(0, 40)), 'a');
      text += others.at(static_cast<std::size_t>(pick(0, 3)));
    }
    text.append(static_cast<std::size_t>(pick(0, 40)), 'z');
    for (std::size_t offset = 0; offset < 16; ++offset) {
      const std::string padding(offset, ' ');
      const std::string shifted = padding + text;
      const auto read = Document::parse(
          padding + json::Writer().string(std::string_view(shifted).substr(offset)).str());
      RC_ASSERT(read && read->root().text() == text);
    }
  });
}

}  // namespace
}  // namespace autoscaler::test
