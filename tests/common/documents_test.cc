#include "common/formats/documents.h"

#include "common/formats/json.h"
#include "common/text.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

std::string read(const std::string& text) {
  std::vector<std::string> objects;
  for (const SavedDocument& document : must(parse_documents(text, "f"))) {
    objects.push_back(document.json);
  }
  return join(objects, " ");
}

TEST_CASE("files are read as people save them") {
  const std::string text =
      GENERATE(as<std::string>(), "a: 1\n---\nb: x\n",
               "\xEF\xBB\xBF"
               "a: 1\r\n---\r\nb: x\r\n",
               "---\n# c\n---\na: 1 # c\n...\n---\nb: 'x'\n---\n", "a: 1\n\xEF\xBB\xBF---\nb: x",
               "a: 1\r---\rb: x\r", "kind: List\nitems:\n- a: 1\n- b: x\n",
               R"([{"a":1},{"b":"x"}])", "{\n\t\"a\": 1\n}\n{\"b\":\"\\u0078\"}\n",
               R"({"items":[{"a":1},{"b":"x"}],"kind":"PodList"})",
               std::string("\xFF\xFE[\0a\0:\0 \0"
                           "1\0,\0b\0:\0 \0x\0]\0",
                           24));
  CHECK(read(text) == R"({"a":1} {"b":"x"})");
}

TEST_CASE("scalars have the types that kubectl gives them") {
  CHECK(
      read("{a: yes, b: 'yes', c: -1.5, d: '2', e: ~, f: 1h, g: !!str 3, 4: "
           "2030-01-01T00:00:00Z}") ==
      R"({"a":true,"b":"yes","c":-1.5,"d":"2","e":null,"f":"1h","g":"3","4":"2030-01-01T00:00:00Z"})");
  CHECK(read(R"({"a":"\ud83d\uDE00 \\ud83d\\ude00"})") ==
        "{\"a\":\"\U0001F600 \\\\ud83d\\\\ude00\"}");
}

TEST_CASE("anchors are followed, and a map's own keys beat merged ones") {
  CHECK(read("x: &x {a: 1, b: 1}\nz: &z {b: 2, c: 2}\nw: {<<: [*x, *z], a: 3}\nv: *z") ==
        R"({"x":{"a":1,"b":1},"z":{"b":2,"c":2},"w":{"a":3,"b":1,"c":2},"v":{"b":2,"c":2}})");
}

TEST_CASE("an error in a saved file names its line") {
  const auto error = [](const std::string& text) { return error_of(parse_documents(text, "f")); };
  CHECK_THAT(error("a: 1\n---\nb: 1\n  c: 2\n"), has("f:4: "));
  CHECK_THAT(error("kind: A\nx: 1\nkind: B\n"), has("f:3: \"kind\" is given twice"));
  CHECK_THAT(error("a: 1\n---\njust text"), has("f:3: this is not an object"));
  CHECK_THAT(error("a: 1\nb: *nowhere"), has("f:2: "));
  CHECK_THAT(error("a: 1\n---\nb: caf\xE9"), has("f:3: ") && has("UTF-8"));
  CHECK_THAT(error("a: &a [*a]"), has("nested too deeply"));
  CHECK_THAT(error("a: &a {<<: *a}"), has("nested too deeply"));
  std::string bomb = "a0: &a0 " + std::string(100, 'x') + '\n';
  for (int i = 1; i < 40; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  }
  CHECK_THAT(error(bomb), has("aliases repeat too much"));

  const auto documents = must(parse_documents("# c\na:\n  b:\n  - x\n  - z\n", "f"));
  CHECK(documents.at(0).where("a.b[1]") == "f:5");
  CHECK(documents.at(0).where("a.b.missing") == "f:3");
  CHECK(documents.at(0).where("missing") == "f:2");
}

TEST_CASE("a comma outside a list is an error, and does not make documents without end") {
  const std::string text = GENERATE(as<std::string>(), "\n,", "{a: 1}\n,{b: 2}", "[{a: 1}]\n,",
                                    "---\n, a: 1", "&a\n,", "'a'\n, 'b'");
  CHECK_THAT(error_of(parse_documents(text, "f")), has("f:2: ") && has("comma"));
}

TEST_CASE("a surrogate pair may have digits in either case, but a capital U is another escape") {
  CHECK(must(parse_documents(R"({"a":"\uD83D\uDe00"})", "f")).at(0).json == R"({"a":"😀"})");
  CHECK_THAT(error_of(parse_documents(R"({"a":"\ud83d\Ude00"})", "f")), has("f:1: "));
}

TEST_CASE("merges may fill in many objects, but not multiply a file without bound") {
  const auto repeated = [](int count, fmt::format_string<int&> piece) {
    std::string text;
    for (int number = 0; number < count; ++number) {
      text += fmt::format(piece, number);
    }
    return text;
  };
  const std::string anchor = "- &a {" + repeated(100, "k{}: v,") + "}\n";
  CHECK(must(parse_documents(anchor + repeated(200, "- {{<<: *a, n: {}}}\n"), "f")).size() == 201);
  for (const std::string& text :
       {anchor + repeated(2'000, "- {{<<: *a, n: {}}}\n"),
        "a: &a [" + repeated(1'000, "{{}},") + "]\nb: {" + repeated(1'000, "<<: *a,") + '}',
        repeated(5'000, "[")}) {
    CHECK_THAT(error_of(parse_documents(text, "f")), has("nested too deeply"));
  }
}

TEST_CASE("a merge patch replaces lists, joins maps and keeps its nulls") {
  CHECK(json::merge(R"({"a":{"b":1,"c":[1,2],"d":1},"e":1})",
                    R"({"a":{"c":[3],"d":null,"f":{"g":1}}})") ==
        R"({"e":1,"a":{"b":1,"c":[3],"d":null,"f":{"g":1}}})");
}

TEST_CASE("JSON with a control character or bad UTF-8 is refused, wherever in it that is") {
  for (std::size_t before = 0; before < 600; before += 7) {
    const std::string start = R"([")" + std::string(before, 'x');
    for (const std::string& bad : {std::string(1, '\0'), std::string("\x1f"), std::string("\n"),
                                   std::string("\xC3"), std::string("\xED\xA0\x80")}) {
      CHECK_FALSE(json::Document::parse(start + bad + std::string(40, 'x') + R"("])"));
    }
    const std::string good = "\u00e9\U0001F600\x7f";
    CHECK(must(json::Document::parse(start + good + R"(\n",12])")).root().items().at(0).text() ==
          std::string(before, 'x') + good + '\n');
    CHECK_FALSE(json::Document::parse(start));
  }
}

TEST_CASE("text that would reorder a terminal's line is shown as bytes") {
  CHECK(printable(std::string("a\xE2\x80") + "\xAE" + 'b') == R"(a\xe2\x80\xaeb)");
}

TEST_CASE("a tab in the indentation is named") {
  for (const char* text :
       {"kind: A\nmetadata:\n\tname: a\n", "kind: A\nspec:\n\ta:\n\t\tb: 1\n\tc: 2\n",
        "a: 1\r\nb:\r\n  \tc: 1\r\n  \td: 2\r\n"}) {
    CAPTURE(text);
    CHECK_THAT(error_of(parse_documents(text, "f")), has("line 3 is indented with a tab"));
  }
  CHECK(parse_documents("{\n\t\"kind\": \"A\"\n}", "f"));
}

}  // namespace
}  // namespace autoscaler::test
