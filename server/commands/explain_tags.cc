#include "server/commands/explain_tags.h"

#include <algorithm>

#include "common/formats/json_text.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using scaling::TagSearch;
using Verdict = TagSearch::Verdict;

std::string name_of(Verdict verdict) {
  constexpr std::array names{"eligible", "unknown", "refused"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string as_text(const TagSearch& search) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(search.candidates, verdict, &TagSearch::Candidate::verdict);
  };
  std::vector<std::vector<std::string>> facts{
      {"Job:", search.tags.empty() ? "with no tags" : "with the tags " + join(search.tags, ", ")},
      {"Entries:",
       fmt::format("{} of {} could take it{}", count(Verdict::eligible), search.candidates.size(),
                   count(Verdict::unknown) > 0
                       ? fmt::format(", and {} may", count(Verdict::unknown))
                       : "")}};
  for (const std::string& note : search.notes) {
    facts.push_back({"Note:", note});
  }
  std::vector<std::vector<std::string>> rows{{"POOL", "ENTRY", "VERDICT", "REASON"}};
  for (const TagSearch::Candidate& each : search.candidates) {
    rows.push_back({each.pool.key.str(), each.entry, name_of(each.verdict), each.reason});
  }
  return table(facts) + (search.candidates.empty() ? "" : '\n' + table(rows));
}

json::Array shown_all(const std::vector<std::string>& texts) {
  json::Array all;
  std::ranges::transform(texts, std::back_inserter(all), shown);
  return all;
}

std::string as_json(const TagSearch& search) {
  json::Array candidates;
  for (const TagSearch::Candidate& each : search.candidates) {
    candidates.emplace_back(json::Object{{"pool", each.pool.key.str()},
                                         {"kind", each.pool.kind.str()},
                                         {"entry", shown(each.entry)},
                                         {"verdict", name_of(each.verdict)},
                                         {"reason", shown(each.reason)},
                                         {"missingTags", shown_all(each.missing_tags)}});
  }
  return json::Text(json::Object{{"tags", shown_all(search.tags)},
                                 {"candidates", candidates},
                                 {"notes", shown_all(search.notes)}})
             .str() +
         '\n';
}

}  // namespace

Result<Report> explain_tags(Invocation& invocation) {
  const Flags& flags = invocation.flags();
  if (!flags.operand.empty() ||
      std::ranges::any_of(std::array{"repo", "labels", "public", "job", "payload"},
                          [&](const char* name) { return !flags[name].given.empty(); })) {
    return Error{
        "--tags is for a GitLab job; give it without --repo, --labels, --public, --job, --payload "
        "or a URL"};
  }
  if (const auto done = invocation.prepare_to_explain(); !done) {
    return done.error();
  }
  TagSearch search{split(flags["tags"].value, ',')};
  for (const auto& module : invocation.manager().modules()) {
    module->search(search);
  }
  std::ranges::sort(search.candidates, {}, [](const TagSearch::Candidate& each) {
    return std::tie(each.verdict, each.pool.key, each.entry);
  });
  const bool may_be_taken =
      !search.candidates.empty() && search.candidates.front().verdict != Verdict::refused;
  return Report{invocation.wants_json() ? as_json(search) : as_text(search), may_be_taken ? 0 : 1};
}

}  // namespace autoscaler::server
