#include "common/formats/documents.h"

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "common/files.h"
#include "common/text.h"

namespace autoscaler {
namespace {

constexpr int max_depth = 100;

// yaml-cpp refuses the surrogate pairs in which JSON may spell an emoji.
std::string without_surrogates(const std::string& text) {
  // The second branch steps over an escaped backslash.
  const std::regex escape(R"((\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2})|\\\\)");
  std::string yaml;
  auto rest = text.begin();
  for (std::sregex_iterator match(text.begin(), text.end(), escape);
       match != std::sregex_iterator(); ++match) {
    yaml += match->prefix().str();
    yaml += (*match)[1].matched ? json::Document::parse('"' + match->str() + '"')->root().text()
                                : match->str();
    rest = (*match)[0].second;
  }
  return yaml.append(rest, text.end());
}

// yaml-cpp takes a token that can start no value, such as a stray comma, for an empty document, and
// leaves it in place. It would make such documents until memory ran out.
class StallGuard : public YAML::EventHandler {
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "no value can start here; is a comma outside its list?");
    }
  }
  // NOLINTBEGIN(readability-named-parameter)
  void OnDocumentEnd() override {}
  void OnNull(const Mark&, Anchor) override {}
  void OnAlias(const Mark&, Anchor) override {}
  void OnScalar(const Mark&, const std::string&, Anchor, const std::string&) override {}
  void OnSequenceStart(const Mark&, const std::string&, Anchor, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const Mark&, const std::string&, Anchor, Style) override {}
  void OnMapEnd() override {}
  // NOLINTEND(readability-named-parameter)

  int last_start_ = -1;
};

std::vector<YAML::Node> load_all(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (StallGuard guard; parser.HandleNextDocument(guard);) {
  }
  return YAML::LoadAll(text);
}

// A node that is an alias has its anchor's line.
int line_of(const YAML::Node& node) {
  return std::max(node.Mark().line, 0) + 1;
}

// The objects in a document: itself, or the items of a List or an array.
void find_objects(const YAML::Node& node, std::vector<YAML::Node>& objects) {
  const bool is_list =
      node.IsMap() && node["kind"] && node["kind"].Scalar().ends_with("List") && node["items"];
  if (const YAML::Node items = is_list ? node["items"] : node; items.IsSequence()) {
    for (const YAML::Node& item : items) {
      objects.push_back(item);
    }
  } else if (!items.IsNull()) {
    objects.push_back(node);
  }
}

// Like yaml-cpp itself, it reports a fault by throwing.
class Converter {
 public:
  // Aliases may multiply a file, but not without bound.
  explicit Converter(std::size_t file_bytes) : room_(20 * file_bytes + (1U << 20U)) {}

  SavedDocument convert(const YAML::Node& object, const std::string& file) {
    if (!object.IsMap()) {
      throw YAML::ParserException(object.Mark(), "this is not an object");
    }
    json::Writer out;
    lines_ = {{"", line_of(object)}};
    write(out, object, "", 0);
    if (!json::Document::parse(out.str())) {
      throw YAML::ParserException(object.Mark(), "this object is not UTF-8 text; save it as UTF-8");
    }
    return {file, std::move(lines_), out.str()};
  }

  std::string convert(const YAML::Node& node) {
    json::Writer out;
    write(out, node, "", 0);
    return out.str();
  }

 private:
  using Members = std::vector<std::pair<YAML::Node, YAML::Node>>;

  // A node takes much more time and memory than a byte of text.
  static constexpr std::size_t node_bytes = 16;

  void spend(const YAML::Node& node, std::size_t bytes, int depth) {
    if (depth > max_depth || bytes >= room_) {
      throw YAML::ParserException(node.Mark(),
                                  "this is nested too deeply, or its aliases repeat too much");
    }
    room_ -= bytes;
  }

  void write(json::Writer& out, const YAML::Node& node, const std::string& path, int depth) {
    spend(node, node_bytes + node.Scalar().size() + path.size() / 8, depth);
    if (node.IsMap()) {
      std::set<std::string> written;
      out.begin_object();
      for (const auto& [key, value] : members_of(node, depth)) {
        if (written.insert(key.Scalar()).second) {
          const std::string inner = path.empty() ? key.Scalar() : path + '.' + key.Scalar();
          lines_[inner] = line_of(key);
          write(out.key(key.Scalar()), value, inner, depth + 1);
        }
      }
      out.end_object();
    } else if (node.IsSequence()) {
      out.begin_array();
      for (int index = 0; const YAML::Node& item : node) {
        const std::string inner = fmt::format("{}[{}]", path, index++);
        lines_[inner] = line_of(item);
        write(out, item, inner, depth + 1);
      }
      out.end_array();
    } else {
      write_scalar(out, node);
    }
  }

  // A map's own members come before those that "<<" brings, and so prevail.
  Members members_of(const YAML::Node& map, int depth) {
    spend(map, node_bytes * map.size(), depth);
    Members members;
    std::vector<YAML::Node> merged;
    std::set<std::string> keys;
    for (const auto& member : map) {
      if (member.first.Scalar() == "<<") {
        const std::size_t before = merged.size();
        find_objects(member.second, merged);
        spend(map, member.second.size() + node_bytes * (merged.size() - before), depth);
      } else if (keys.insert(member.first.Scalar()).second) {
        members.emplace_back(member.first, member.second);
      } else {
        throw YAML::ParserException(
            member.first.Mark(),
            fmt::format("\"{}\" is given twice; is a --- missing between two objects?",
                        member.first.Scalar()));
      }
    }
    for (const YAML::Node& source : merged) {
      if (!source.IsMap()) {
        throw YAML::ParserException(source.Mark(), "only maps can be merged with <<");
      }
      std::ranges::copy(members_of(source, depth + 1), std::back_inserter(members));
    }
    return members;
  }

  static void write_scalar(json::Writer& out, const YAML::Node& node) {
    const std::string& text = node.Scalar();
    const bool unquoted = node.Tag() == "?";
    if (node.IsNull()) {
      out.null();
    } else if (bool value = false; unquoted && YAML::convert<bool>::decode(node, value)) {
      out.boolean(value);
    } else if (unquoted && text.find_first_of("-0123456789") == 0 && json::Document::parse(text)) {
      out.number(text);
    } else {
      out.string(text);
    }
  }

  std::size_t room_;
  std::map<std::string, int, std::less<>> lines_;
};

}  // namespace

std::string SavedDocument::where(std::string_view path) const {
  while (!lines.contains(path)) {
    const auto parent = path.find_last_of(".[");
    path = path.substr(0, parent == std::string_view::npos ? 0 : parent);
  }
  return fmt::format("{}:{}", file, lines.find(path)->second);
}

std::string to_json(const YAML::Node& node) {
  return Converter(0).convert(node);
}

std::string describe_fault(const YAML::Exception& fault, std::string_view text) {
  if (fault.msg == YAML::ErrorMsg::BAD_FILE) {
    return "this is nested too deeply";  // We give it no file, so this is all that it can mean.
  }
  // yaml-cpp may stumble only on the line after the tab, and blames whatever it finds there.
  std::istringstream lines{std::string(text)};
  std::string line;
  int tabbed = 0;
  for (int number = 1; number <= fault.mark.line + 1 && std::getline(lines, line); ++number) {
    const bool has_tab = line.find('\t') < line.find_first_not_of(" \t") && !trim(line).empty();
    tabbed = has_tab && tabbed == 0 ? number : tabbed;
  }
  const bool is_json = trim(text).find_first_of("{[") == 0;
  return printable(fault.msg, 200) +
         (tabbed == 0 || is_json
              ? ""
              : fmt::format("; line {} is indented with a tab, and YAML takes only spaces",
                            tabbed));
}

Result<std::vector<SavedDocument>> parse_documents(std::string text, const std::string& file) {
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');
  }
  // Files that were joined keep their byte-order marks.
  boost::replace_all(text, "\n\xEF\xBB\xBF", "\n");
  if (trim(text).find_first_of("{[") == 0) {
    text = without_surrogates(text);
  }
  try {
    std::vector<YAML::Node> objects;
    for (const YAML::Node& document : load_all(text)) {
      find_objects(document, objects);
    }
    Converter converter(text.size());
    std::vector<SavedDocument> documents;
    documents.reserve(objects.size());
    for (const YAML::Node& object : objects) {
      documents.push_back(converter.convert(object, file));
    }
    return documents;
  } catch (const YAML::Exception& fault) {
    return failure("{}:{}: {}", file, std::max(fault.mark.line, 0) + 1,
                   describe_fault(fault, text));
  }
}

Result<std::vector<SavedDocument>> read_documents(const std::string& path,
                                                  std::string (*decode)(const std::string&)) {
  auto text = read_any_text(path == "-" ? "/dev/stdin" : path);
  if (!text) {
    return text.error();
  }
  return parse_documents(decode != nullptr ? decode(*text) : std::move(*text),
                         path == "-" ? "standard input" : printable(path));
}

}  // namespace autoscaler
