#include "server/commands/explanation.h"

#include <map>
#include <set>

#include "common/formats/json.h"
#include "scaling/health/health_json.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using scaling::Explanation;

void write_labels(json::Writer& out, const std::vector<github::Label>& labels) {
  out.begin_array();
  for (const github::Label& label : labels) {
    out.string(shown(label.str()));
  }
  out.end_array();
}

void write_held(json::Writer& out, const Explanation::Held& held) {
  out.begin_object()
      .key("pool")
      .string(held.pool.key.str())
      .key("kind")
      .string(held.pool.kind.str())
      .key("state")
      .string(name_of(held.state));
  out.key("position");
  held.position > 0 ? out.integer(static_cast<std::int64_t>(held.position)) : out.null();
  out.key("line").integer(static_cast<std::int64_t>(held.line));
  out.key("waitsFor").string(shown(held.waits_for)).key("runner").string(shown(held.runner.str()));
  out.key("queuedAt").string(format_timestamp(held.queued_at));
  out.key("expiresAt").string(format_timestamp(held.expires)).end_object();
}

std::string_view verdict_on(const Explanation::Candidate& candidate,
                            const Explanation& explanation) {
  if (candidate.pool == explanation.chosen) {
    return "chosen";
  }
  if (!explanation.has_labels) {
    return "unknown";
  }
  return candidate.can_take ? "eligible" : "refused";
}

// Pools that are refused for one reason share a row, if there are more than two.
std::string candidates_of(const Explanation& explanation) {
  constexpr int most_apart = 2;
  std::map<std::string, int> alike;
  for (const Explanation::Candidate& candidate : explanation.candidates) {
    alike[candidate.reason] += candidate.can_take || candidate.pool == explanation.chosen ? 0 : 1;
  }
  std::set<std::string> folded;
  std::vector<std::vector<std::string>> rows{{"POOL", "VERDICT", "REASON"}};
  for (const Explanation::Candidate& candidate : explanation.candidates) {
    const int count =
        candidate.can_take || candidate.pool == explanation.chosen ? 1 : alike[candidate.reason];
    if (count <= most_apart || folded.insert(candidate.reason).second) {
      rows.push_back({candidate.pool.key.str() +
                          (count > most_apart ? fmt::format(" and {} more", count - 1) : ""),
                      std::string(verdict_on(candidate, explanation)), candidate.reason});
    }
  }
  return table(rows);
}

}  // namespace

std::string as_text(const Explanation& explanation, Timestamp now) {
  const github::Job& job = explanation.job;
  std::vector<std::vector<std::string>> facts{
      {"Job:",
       fmt::format("{}{}{}", job.id.value() > 0 ? job.display_name() : job.repository.full_name(),
                   job.is_public ? " (public)" : "",
                   explanation.has_labels
                       ? " with " + github::format_labels(job.labels, std::string::npos)
                       : "")},
      {"Pool:", fmt::format("{}: {}", explanation.chosen ? explanation.chosen->key.str() : "none",
                            explanation.reason)}};
  if (const auto& held = explanation.held) {
    const std::string place =
        held->position > 0 ? fmt::format(", number {} of {} in line", held->position, held->line)
                           : "";
    const std::string runner = held->runner.empty() ? "" : " on " + held->runner.str();
    facts.push_back({"State:", fmt::format("{}{}{}; queued {} ago, and reserved for {} more",
                                           name_of(held->state), runner, place,
                                           format_age(now - held->queued_at),
                                           format_age(held->expires - now))});
    facts.push_back({"Waits for:", held->waits_for});
  }
  add_troubles(facts, explanation.troubles);
  for (const std::string& note : explanation.notes) {
    facts.push_back({"Note:", note});
  }
  return table(facts) + (explanation.candidates.empty() ? "" : '\n' + candidates_of(explanation));
}

std::string as_json(const Explanation& explanation) {
  const github::Job& job = explanation.job;
  json::Writer out;
  out.begin_object().key("job").begin_object().key("id");
  job.id.value() > 0 ? out.integer(job.id.value()) : out.null();
  out.key("repository")
      .string(shown(job.repository.full_name()))
      .key("public")
      .boolean(job.is_public)
      .key("labels");
  explanation.has_labels ? write_labels(out, job.labels) : static_cast<void>(out.null());
  out.end_object().key("chosen");
  explanation.chosen ? out.string(explanation.chosen->key.str()) : out.null();
  out.key("reason").string(shown(explanation.reason)).key("held");
  explanation.held ? write_held(out, *explanation.held) : static_cast<void>(out.null());
  out.key("candidates").begin_array();
  for (const Explanation::Candidate& candidate : explanation.candidates) {
    out.begin_object()
        .key("pool")
        .string(candidate.pool.key.str())
        .key("kind")
        .string(candidate.pool.kind.str())
        .key("verdict")
        .string(verdict_on(candidate, explanation));
    out.key("reason").string(shown(candidate.reason));
    write_labels(out.key("missingLabels"), candidate.missing_labels);
    out.end_object();
  }
  out.end_array()
      .key("troubles")
      .encoded(json::Text(scaling::troubles_json(explanation.troubles)).str());
  out.key("notes").begin_array();
  for (const std::string& note : explanation.notes) {
    out.string(shown(note));
  }
  return out.end_array().end_object().str() + '\n';
}

}  // namespace autoscaler::server
