#include <algorithm>
#include <map>

#include "github/actions/jobs.h"
#include "scaling/rules/spelling.h"
#include "server/commands/commands.h"
#include "server/commands/explain_pool.h"
#include "server/commands/explain_tags.h"
#include "server/commands/explanation.h"
#include "server/commands/invocation.h"
#include "server/commands/job_input.h"

namespace autoscaler::server {
namespace {

using scaling::Explanation;

Result<NamedJob> job_in_payload(const std::string& path, std::vector<std::string>& notes) {
  auto payloads = read_payloads(path);
  if (!payloads) {
    return payloads.error();
  }
  const auto is_job = [](const Payload& payload) { return payload.event == "workflow_job"; };
  const auto first = std::ranges::find_if(*payloads, is_job);
  if (first == payloads->end()) {
    return failure("{}: this is a ping, not a workflow_job payload",
                   payloads->front().document.where());
  }
  const auto event = job_event_in(*first);
  if (!event) {
    return event.error();
  }
  if (const auto count = std::ranges::count_if(*payloads, is_job); count > 1) {
    notes.push_back(
        fmt::format("this is the first of {} payloads, at {}", count, first->document.where()));
  }
  return NamedJob{event->job, true, true};
}

Result<NamedJob> job_named_by(const Flags& flags, std::vector<std::string>& notes) {
  auto named = job_in_flags(flags);
  if (!named) {
    return named;
  }
  const bool has_id = named->job.id.value() > 0;
  const bool has_repository = !named->job.repository.owner.empty();
  if (flags["payload"].given.empty()) {
    return has_id || (has_repository && named->has_labels)
               ? named
               : Error{
                     "name a job: give --repo OWNER/NAME and --labels A,B, or its URL, or --job "
                     "ID, or --payload FILE; for GitLab, give --tags A,B; for a pool, --pool NAME"};
  }
  if (has_id || has_repository || named->has_labels || named->knows_if_public) {
    return Error{
        "--payload names the whole job; give it without --repo, --labels, --public, --job or a "
        "URL"};
  }
  return job_in_payload(flags["payload"].value, notes);
}

Result<> learn_labels(Invocation& invocation, github::Client* github, Explanation& out) {
  if (github == nullptr) {
    return Error{"there are no GitHub credentials to ask about it"};
  }
  const auto event = invocation.wait(github::fetch_job(github, out.job, github::Urgency::routing));
  if (!event) {
    return Error{event.error().message};
  }
  out.job = event->job;
  out.has_labels = true;
  out.notes.push_back(fmt::format(
      "GitHub shows the job as {}{}", event->action_name,
      event->action == github::JobAction::waiting ? ": it needs an approval, not a runner" : ""));
  return Ok{};
}

// Learns what the person did not say, from the pools and from GitHub.
Result<> complete(Invocation& invocation, bool knows_if_public, Explanation& out) {
  bool held = false;
  std::optional<k8s::ObjectKey> credentials;
  for (const auto& module : invocation.manager().modules()) {
    const auto found = module->find_job(out.job.id);
    if (!found) {
      continue;
    }
    held = true;
    credentials = found->credentials;
    const github::Job& stored = found->job;
    out.job.enterprise = out.job.enterprise ? out.job.enterprise : stored.enterprise;
    if (out.job.repository.owner.empty()) {
      out.job.repository = stored.repository;
      out.job.organization = stored.organization;
    }
  }
  out.job.enterprise = out.job.enterprise ? out.job.enterprise : invocation.settings().enterprise;
  if (out.job.repository.owner.empty()) {
    return failure("no pool holds the job {}; give its URL, or --repo too", out.job.id.value());
  }
  const auto account = invocation.wait(invocation.manager().accounts().await(credentials));
  github::Client* github = account && *account ? &(*account)->client : nullptr;
  if (!out.has_labels) {
    const auto learned = learn_labels(invocation, github, out);
    if (!learned && !held) {
      return failure("no pool holds the job, and {}; give its --labels", learned.error().message);
    }
    if (!learned) {
      out.notes.push_back(learned.error().message +
                          "; give its --labels to see the other pools' verdicts");
    }
  }
  if (!knows_if_public && github != nullptr) {
    const auto is_public = invocation.wait(github::fetch_is_public(github, out.job.repository));
    out.job.is_public = is_public && *is_public;
    if (!is_public) {
      out.notes.push_back("the repository counts as private, unless you give --public: " +
                          is_public.error().message);
    }
  }
  return Ok{};
}

void add_health(Invocation& invocation, Explanation& out) {
  if (out.chosen) {
    const std::vector<scaling::PoolReport> pools = invocation.examine_pools();
    if (const auto pool = std::ranges::find(pools, *out.chosen, &scaling::PoolReport::id);
        pool != pools.end()) {
      out.troubles = pool->troubles;
    }
  } else if (std::string guess =
                 scaling::suggest_label(out.job.labels, invocation.manager().pools());
             !guess.empty()) {
    out.notes.push_back(std::move(guess));
  }
  if (std::ranges::all_of(out.troubles, &scaling::Trouble::is_a_limit)) {
    std::ranges::move(out.hints, std::back_inserter(out.notes));
  }
}

}  // namespace

Result<Report> explain(Invocation& invocation) {
  if (!invocation.flags()["pool"].given.empty()) {
    return explain_pool(invocation);
  }
  if (!invocation.flags()["tags"].given.empty()) {
    return explain_tags(invocation);
  }
  Explanation explanation;
  const auto named = job_named_by(invocation.flags(), explanation.notes);
  if (!named) {
    return named.error();
  }
  explanation.job = named->job;
  explanation.has_labels = named->has_labels;
  explanation.from_manifests = !invocation.flags()["filename"].given.empty();
  auto done = invocation.prepare_to_explain();
  done = done ? complete(invocation, named->knows_if_public, explanation) : done;
  if (!done) {
    return done.error();
  }
  for (const auto& module : invocation.manager().modules()) {
    module->explain(explanation);
  }
  add_health(invocation, explanation);
  return Report{
      invocation.wants_json() ? as_json(explanation) : as_text(explanation, invocation.now()),
      explanation.chosen ? 0 : 1};
}

}  // namespace autoscaler::server
