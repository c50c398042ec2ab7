#include "server/commands/job_input.h"

#include <algorithm>

#include "common/http/url.h"

namespace autoscaler::server {
namespace {

Result<> set_repository(github::Job& job, const std::vector<std::string>& parts) {
  if (parts.size() != 2 || !std::ranges::all_of(parts, github::is_valid_name)) {
    return Error{"the repository must be OWNER/NAME"};
  }
  job.repository = {github::Owner(parts[0]), github::RepositoryName(parts[1])};
  job.organization =
      job.repository.owner;  // If that is a user, no pool has it as its organization.
  return Ok{};
}

// Reduces a job's URL to its owner, repository and id. It is empty for any other.
std::vector<std::string> parts_of_url(std::string_view text) {
  const auto path = split(text.substr(0, text.find_first_of("?#")), '/');
  // ".../OWNER/REPO/actions/runs/RUN/job/ID" on the web, and ".../actions/jobs/ID" in the API.
  for (const std::size_t tail : {5U, 3U}) {
    if (path.size() < tail + 2) {
      continue;
    }
    const auto actions = path.end() - static_cast<std::ptrdiff_t>(tail);
    if (*actions == "actions" && path.end()[-2] == (tail == 5 ? "job" : "jobs")) {
      return {actions[-2], actions[-1], path.back()};
    }
  }
  return {};
}

// Lifts the payload out of one of GitHub's records of a delivery.
SavedDocument unwrapped(SavedDocument document, json::Value payload) {
  constexpr std::string_view prefix = "request.payload";
  decltype(document.lines) lines;
  for (const auto& [path, line] : document.lines) {
    if (path.starts_with(prefix)) {
      lines[path.substr(std::min(path.size(), prefix.size() + 1))] = line;
    }
  }
  return {std::move(document.file), std::move(lines), json::Writer().value(payload).str()};
}

}  // namespace

Result<github::Job> parse_job_reference(std::string_view text) {
  std::vector<std::string> parts = parts_of_url(text);
  if (const auto hash = text.find('#');
      parts.empty() && text.find("/actions/") == std::string_view::npos) {
    parts = hash != std::string_view::npos ? split(text.substr(0, hash), '/') : parts;
    parts.emplace_back(trim(text.substr(hash + 1)));  // All of it, if there is no hash.
  }
  github::Job job{.id = github::JobId(parts.empty() ? 0 : parse_integer(parts.back()).value_or(0))};
  if (job.id.value() <= 0) {
    return failure(
        "\"{}\" is not a job; give its id, or the address of its page, which ends in /job/ID",
        printable(text, 200));
  }
  parts.pop_back();
  const auto set = parts.empty() ? Ok{} : set_repository(job, parts);
  return set ? Result<github::Job>(job) : set.error();
}

Result<NamedJob> job_in_flags(const Flags& flags) {
  NamedJob named;
  if (!flags.operand.empty() && !flags["job"].given.empty()) {
    return Error{"give a job's URL or --job, not both"};
  }
  if (!flags.operand.empty() || !flags["job"].given.empty()) {
    auto job = parse_job_reference(flags.operand + flags["job"].value);
    if (!job) {
      return job.error();
    }
    named.job = std::move(*job);
  }
  if (const Setting& repo = flags["repo"]; !repo.given.empty()) {
    if (const auto set = set_repository(named.job, split(repo.value, '/')); !set) {
      return repo.blame(set.error());
    }
  }
  named.has_labels = !flags["labels"].given.empty();
  // People paste them from a workflow, as "[a, b]".
  std::string_view labels = trim(flags["labels"].value);
  if (labels.starts_with('[') && labels.ends_with(']')) {
    labels = labels.substr(1, labels.size() - 2);
  }
  for (std::string& label : split(labels, ',')) {
    named.job.labels.emplace_back(std::move(label));
  }
  const auto is_public = flags["public"].as_switch();
  if (!is_public) {
    return is_public.error();
  }
  named.job.is_public = *is_public;
  named.knows_if_public = !flags["public"].given.empty();
  return named;
}

Result<std::vector<scaling::PoolId>> pools_named(const std::vector<scaling::PoolReport>& all,
                                                 const std::string& name) {
  std::vector<scaling::PoolId> pools;
  for (const scaling::PoolReport& pool : all) {
    if (name.empty() || pool.id.key.str() == name || pool.id.key.name.str() == name) {
      pools.push_back(pool.id);
    }
  }
  if (!name.empty() && pools.empty()) {
    return failure("--pool: there is no pool {}", printable(name, 300));
  }
  if (!name.empty() && pools.front().key != pools.back().key) {
    return failure("--pool: that could be {} or {}; write NAMESPACE/NAME", pools.front().key.str(),
                   pools.back().key.str());
  }
  return pools;
}

Result<std::vector<Payload>> read_payloads(const std::string& path) {
  auto documents = read_documents(path, [](const std::string& text) {
    // A hook whose content type is a form sends this.
    const std::string_view form = trim(text);
    return form.starts_with("payload=") ? form_field(form, "payload").value_or(text) : text;
  });
  if (!documents) {
    return documents.error();
  }
  std::vector<Payload> payloads;
  for (SavedDocument& document : *documents) {
    const auto parsed = json::Document::parse(document.json);
    const json::Value inner = parsed->root()["request"]["payload"];
    const json::Value payload = inner.is_object() ? inner : parsed->root();
    if (payload["workflow_job"].present() || payload["zen"].present()) {
      payloads.push_back(
          {inner.is_object() ? unwrapped(std::move(document), inner) : std::move(document),
           payload["workflow_job"].present() ? "workflow_job" : "ping"});
    }
  }
  if (payloads.empty()) {
    return failure("{}: there is no workflow_job payload here",
                   documents->empty() ? printable(path) + ":1" : documents->front().where());
  }
  return payloads;
}

Result<github::JobEvent> job_event_in(const Payload& payload) {
  auto event = github::parse_workflow_job(json::Document::parse(payload.document.json)->root());
  if (!event) {
    const std::string& cause = event.error().message;  // It starts with the field's path.
    return failure("{}: {}", payload.document.where(cause.substr(0, cause.find(' '))), cause);
  }
  return event;
}

}  // namespace autoscaler::server
