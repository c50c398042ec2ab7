#include "common/formats/toml.h"

#include "common/formats/json_text.h"
#include "tests/support/catch.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

// Made of what has broken other writers.
std::string any_text() {
  const std::vector<std::string> pieces{"a",       "b.c",
                                        " ",       "\n",
                                        "\r\n",    "\t",
                                        "\"",      R"(""")",
                                        "'''",     "\\",
                                        "\\u0041", "#",
                                        "=",       "[",
                                        "]]",      "[[runners]]",
                                        "é",       "\u2028",
                                        "😀",      "\x7f",
                                        "\x01",    std::string(1, '\0'),
                                        "$A",      "true",
                                        "1"};
  std::string text;
  for (int count = pick(0, 4); count > 0; --count) {
    text += pieces.at(static_cast<std::size_t>(pick(0, static_cast<int>(pieces.size()) - 1)));
  }
  return text;
}

json::Text any_value(int depth);

json::Object any_table(int depth) {
  json::Object table;
  for (int count = pick(0, 3); count > 0; --count) {
    table[any_text()] = any_value(depth - 1);
  }
  return table;
}

json::Text any_value(int depth) {
  const int sort = pick(0, depth > 0 ? 5 : 2);
  if (sort < 3) {
    return std::array<json::Text, 3>{any_text(), pick(-1, 1) * (std::int64_t{1} << 62U),
                                     pick(0, 1) == 1}
        .at(static_cast<std::size_t>(sort));
  }
  if (sort == 3) {
    return any_table(depth);
  }
  json::Array items;
  for (int count = pick(0, 3); count > 0; --count) {
    items.push_back(sort == 4 ? json::Text(any_table(depth - 1)) : any_value(depth - 1));
  }
  return items;
}

std::string as_json(std::string_view toml) {
  return json::Text(must(parse_toml(toml)).root()).str();
}

TEST_CASE("whatever is written as TOML, toml++ reads the same") {
  check_property([] {
    const json::Text table = any_table(3);
    const auto read = parse_toml(write_toml(table.parsed().root()));
    RC_ASSERT(static_cast<bool>(read));
    RC_ASSERT(json::Text(read->root()).str() == table.str());
  });
}

TEST_CASE("TOML is written with headers, and keeps false, 0 and the type of a number") {
  const auto document = json::Document::parse(
      R"({"runners":[{"k":{"a.b/c=true":"","n":null,"z":0},"off":false}],"x":1.0})");
  const std::string toml = write_toml(document->root());
  CHECK(toml ==
        "x = 1.0\n\n[[runners]]\noff = false\n\n[runners.k]\n\"a.b/c=true\" = \"\"\nz = 0\n");
  CHECK_THAT(as_json(toml), has(R"("x":1.0)"));
}

TEST_CASE("TOML reads the same however it was saved") {
  const std::string clean = R"({"a":{"b":"x\ny\n"}})";
  CHECK(as_json("[a]\nb = '''\nx\ny\n'''\n") == clean);
  CHECK(as_json("\xEF\xBB\xBF\r\n\r\n  [a]\r\nb = '''\r\nx\r\ny\r\n'''") == clean);
  CHECK_THAT(error_of(parse_toml(std::string("\xFF\xFE"
                                             "a\0",
                                             4))),
             has("UTF-16"));
}

TEST_CASE("bad TOML is refused by its place, and is never quoted") {
  CHECK(error_of(parse_toml("a = 1\nkey = hunter2")) == "it is not TOML at line 2, column 7");
  CHECK_THAT(error_of(parse_toml("a = 2026-01-01")), has("line 1 has a date"));
  CHECK_THAT(error_of(parse_toml(std::string(max_toml_bytes + 1, '\n'))),
             has("larger than 16 KiB"));
  CHECK_FALSE(parse_toml("a = " + std::string(10'000, '[')));
  CHECK_FALSE(parse_toml("[[[1]]]"));
  std::string key;
  while (key.size() + 10 < max_toml_bytes) {
    key += "a.";
  }
  CHECK_THAT(error_of(parse_toml(key + "a = 1")), has("more than 1000 dots"));
  CHECK_THAT(error_of(parse_toml(key.substr(0, 2'000) + "a = 1")), has("nested more than 16 deep"));
  CHECK_FALSE(parse_toml("caf\u00E9 = 1"));
}

}  // namespace
}  // namespace autoscaler::test
