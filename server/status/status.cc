#include "server/status/status.h"

#include "common/formats/json.h"
#include "common/http/url.h"
#include "scaling/health/health_json.h"
#include "scaling/rules/spelling.h"

namespace autoscaler::server {
namespace {

// An entry's job is "owner/repo#id". The repository may be given without its owner.
bool is_about(std::string_view name, const Status& filter) {
  const std::string_view repository = name.substr(0, name.rfind('#'));
  const auto is_whole_or_end = [](std::string_view wanted, std::string_view whole, char separator) {
    return wanted.empty() || equal_caseless(wanted, whole) ||
           equal_caseless(wanted, whole.substr(whole.rfind(separator) + 1));
  };
  return is_whole_or_end(filter.repository, repository, '/') &&
         is_whole_or_end(filter.job, name, '#');
}

std::vector<std::string> notices_of(const scaling::Manager& manager) {
  std::vector<std::string> notices;
  if (manager.settings().dry_run) {
    notices.emplace_back(
        "This is a dry run: nothing is written, and the counts are what they would be.");
  }
  for (const auto& module : manager.modules()) {
    if (const std::string problem = module->problem(); !problem.empty()) {
      notices.push_back("The pools are not known to be current: " + problem);
    }
    std::ranges::move(module->notices(), std::back_inserter(notices));
  }
  return notices;
}

Status collect(scaling::Manager& manager, Status found, std::string_view query) {
  const auto parameter = [&](std::string_view name) {
    return printable(trim(form_field(query, name).value_or("")), 250);
  };
  Status status{.now = manager.loop().timestamp(),
                .leads = manager.leadership().leads(),
                .dry_run = manager.settings().dry_run,
                .notices = notices_of(manager),
                .failures = std::move(found.failures),
                .pools = std::move(found.pools),
                .unmatched = std::move(found.unmatched),
                .repository = parameter("repo"),
                .job = parameter("job")};
  for (scaling::UnmatchedJob& each : status.unmatched) {
    if (const std::string guess = scaling::suggest_label(each.job.labels, status.pools);
        !guess.empty()) {
      each.reason = "no pool has its labels; " + guess;
    }
  }
  status.decisions = manager.journal().recent();
  std::erase_if(status.decisions, [&](const auto* entry) { return !is_about(entry->job, status); });
  return status;
}

void write_texts(json::Writer& out, std::string_view name, const std::vector<std::string>& texts) {
  out.key(name).begin_array();
  for (const std::string& text : texts) {
    out.string(printable(text));
  }
  out.end_array();
}

void write_pool(json::Writer& out, const scaling::PoolReport& report) {
  const auto count = [&](std::string_view name, std::optional<int> value) {
    value ? out.key(name).integer(*value) : out.key(name).null();
  };
  out.begin_object()
      .key("pool")
      .string(report.id.key.str())
      .key("kind")
      .string(report.id.kind.str());
  out.key("target").string(printable(report.target));
  count("replicas", report.replicas);
  count("storedReplicas", report.stored_replicas);
  count("minReplicas", report.minimum);
  count("maxReplicas", report.maximum);
  count("running", report.jobs.running);
  count("waiting", report.jobs.waiting);
  count("backlog", report.jobs.backlog);
  out.key("longestWaitSeconds").integer(report.longest_wait.count());
  out.key("reason").string(printable(report.reason));
  write_texts(out, "limits", report.limits);
  std::vector<std::string> faults;
  std::ranges::transform(report.troubles, std::back_inserter(faults), &scaling::Trouble::message);
  write_texts(out, "faults", faults);
  for (const auto& [name, value] : scaling::health_fields(report)) {
    out.key(name).encoded(value.str());
  }
  out.key("lastHour").begin_array();
  for (const auto& [replicas, jobs] : report.last_hour) {
    out.begin_object().key("replicas").integer(replicas).key("jobs").integer(jobs).end_object();
  }
  out.end_array().end_object();
}

}  // namespace

std::string status_json(const Status& status) {
  json::Writer out;
  out.begin_object().key("time").string(format_timestamp(status.now));
  out.key("leader").boolean(status.leads).key("dryRun").boolean(status.dry_run);
  write_texts(out, "notices", status.notices);
  write_texts(out, "failures", status.failures);
  out.key("pools").begin_array();
  for (const scaling::PoolReport& pool : status.pools) {
    write_pool(out, pool);
  }
  out.end_array().key("unmatched").begin_array();
  for (const auto& [job, since, reason] : status.unmatched) {
    out.begin_object()
        .key("job")
        .string(job.display_name())
        .key("since")
        .string(format_timestamp(since));
    out.key("labels").begin_array();
    for (const github::Label& label : job.labels) {
      out.string(printable(label.str()));
    }
    out.end_array().key("reason").string(printable(reason)).end_object();
  }
  out.end_array().key("decisions").begin_array();
  for (const scaling::Journal::Entry* entry : status.decisions) {
    out.begin_object().key("time").string(format_timestamp(to_timestamp(entry->at)));
    out.key("outcome").string(entry->outcome).key("action").string(entry->action);
    out.key("delivery").string(entry->delivery).key("job").string(entry->job);
    out.key("pool").string(entry->pool).key("reason").string(entry->reason).end_object();
  }
  return out.end_array().end_object().str();
}

http::Response serve_status(scaling::Manager& manager, Status found, const http::Request& request) {
  const auto mark = request.url.find('?');
  const std::string query = mark != std::string::npos ? request.url.substr(mark + 1) : "";
  const Status status = collect(manager, std::move(found), query);
  const bool as_json =
      form_field(query, "format") == "json" ||
      http::find_header(request.headers, "Accept").value_or("").find("application/json") !=
          std::string_view::npos;
  return {.headers = {{"Content-Type", as_json ? "application/json" : "text/html; charset=utf-8"},
                      {"Cache-Control", "no-store"},
                      // The page has no script, so none may run even if some text were not escaped.
                      {"Content-Security-Policy",
                       "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'"}},
          .body = as_json ? status_json(status) : status_page(status)};
}

}  // namespace autoscaler::server
