#include "server/commands/explanation.h"

#include "common/formats/json.h"
#include "scaling/hra/rules/routing/router.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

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
      .string(held.pool.str())
      .key("state")
      .string(name_of(held.record.state));
  out.key("position");
  held.wait.position > 0 ? out.integer(static_cast<std::int64_t>(held.wait.position)) : out.null();
  out.key("line").integer(static_cast<std::int64_t>(held.wait.line));
  out.key("waitsFor")
      .string(shown(held.wait.reason))
      .key("runner")
      .string(shown(held.record.runner.str()));
  out.key("queuedAt").string(format_timestamp(held.record.queued_at));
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

}  // namespace

std::string as_text(const Explanation& explanation, Timestamp now) {
  const github::Job& job = explanation.job;
  std::vector<std::vector<std::string>> facts{
      {"Job:",
       fmt::format("{}{}{}", job.id.value() > 0 ? job.display_name() : job.repository.full_name(),
                   job.is_public ? " (public)" : "",
                   explanation.has_labels
                       ? " with " + scaling::format_labels(job.labels, std::string::npos)
                       : "")},
      {"Pool:", fmt::format("{}: {}", explanation.chosen ? explanation.chosen->str() : "none",
                            explanation.reason)}};
  if (const auto& held = explanation.held) {
    const std::string place =
        held->wait.position > 0
            ? fmt::format(", number {} of {} in line", held->wait.position, held->wait.line)
            : "";
    const std::string runner =
        held->record.runner.empty() ? "" : " on " + held->record.runner.str();
    facts.push_back({"State:", fmt::format("{}{}{}; queued {} ago, and reserved for {} more",
                                           name_of(held->record.state), runner, place,
                                           format_age(now - held->record.queued_at),
                                           format_age(held->expires - now))});
    facts.push_back({"Waits for:", held->wait.reason});
  }
  for (const std::string& note : explanation.notes) {
    facts.push_back({"Note:", note});
  }
  std::vector<std::vector<std::string>> pools{{"POOL", "VERDICT", "REASON"}};
  for (const Explanation::Candidate& candidate : explanation.candidates) {
    pools.push_back(
        {candidate.pool.str(), std::string(verdict_on(candidate, explanation)), candidate.reason});
  }
  return table(facts) + (explanation.candidates.empty() ? "" : '\n' + table(pools));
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
  explanation.chosen ? out.string(explanation.chosen->str()) : out.null();
  out.key("reason").string(shown(explanation.reason)).key("held");
  explanation.held ? write_held(out, *explanation.held) : static_cast<void>(out.null());
  out.key("candidates").begin_array();
  for (const Explanation::Candidate& candidate : explanation.candidates) {
    out.begin_object()
        .key("pool")
        .string(candidate.pool.str())
        .key("verdict")
        .string(verdict_on(candidate, explanation));
    out.key("reason").string(shown(candidate.reason));
    write_labels(out.key("missingLabels"), candidate.missing_labels);
    out.end_object();
  }
  out.end_array().key("notes").begin_array();
  for (const std::string& note : explanation.notes) {
    out.string(shown(note));
  }
  return out.end_array().end_object().str() + '\n';
}

}  // namespace autoscaler::server
