#include <algorithm>

#include "common/http/url.h"
#include "server/status/status.h"

namespace autoscaler::server {
namespace {

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>runner-autoscaler</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
:root { color-scheme: light dark; --faint: #656d76; --line: #8884; --link: #0969da; --limit: #9a6700; --fault: #cf222e }
@media (prefers-color-scheme: dark) {
  :root { --faint: #9198a1; --link: #58a6ff; --limit: #e3b341; --fault: #ff7b72 }
}
body { font: 14px/1.45 system-ui, sans-serif; margin: 1.5rem auto; max-width: 80rem; padding: 0 1.5rem }
h1 { font-size: 1.4rem; margin: 0 } h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem }
a { color: var(--link); text-decoration: none } a:hover { text-decoration: underline }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid var(--line); padding: .4rem .9rem .4rem 0; text-align: left;
         vertical-align: top; white-space: nowrap }
th, small, .faint { color: var(--faint) } th { font-weight: 600 }
td:last-child { overflow-wrap: anywhere; white-space: normal; width: 100% }
.count { font-variant-numeric: tabular-nums; text-align: right }
.limit { color: var(--limit) } .fault { color: var(--fault) }
.notice { border-left: 4px solid var(--limit); background: #8881; padding: .5rem .8rem }
svg { background: #8881; display: block; height: 36px; width: 180px }
svg .jobs { fill: var(--link); opacity: .3 }
svg .replicas { fill: none; stroke: var(--link); stroke-width: 1.5px; vector-effect: non-scaling-stroke }
form { margin-bottom: .6rem } input, button { font: inherit; margin-right: .6rem }
</style></head><body>
)";

// Every text that is not a literal of this file passes through here.
std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(c));
    } else {
      html += c;
    }
  }
  return html;
}

std::string count_of(std::optional<int> count) {
  return count ? std::to_string(*count) : "?";
}

// A step for each minute, with the present at the right.
std::string chart(const std::vector<scaling::History::Sample>& samples) {
  constexpr std::size_t width = scaling::History::minutes;
  int peak = 0;
  for (const auto& [replicas, jobs] : samples) {
    peak = std::max({peak, replicas, jobs});
  }
  const auto steps = [&](int scaling::History::Sample::* series) {
    std::string path = fmt::format("M{} 0", width - samples.size());
    for (const auto& sample : samples) {
      path += fmt::format("V{}h1", -std::max(sample.*series, 0));
    }
    return path;
  };
  const double height = std::max(peak, 1);
  return fmt::format(R"(<svg viewBox="0 {:.2f} {} {:.2f}" preserveAspectRatio="none" role="img">)"
                     R"(<title>Jobs, shaded, and replicas. The peak is {}.</title>)"
                     R"(<path class="jobs" d="{}V0z"/><path class="replicas" d="{}"/></svg>)",
                     -1.08 * height, width, 1.12 * height, peak,
                     steps(&scaling::History::Sample::jobs),
                     steps(&scaling::History::Sample::replicas));
}

std::string lines_of(std::string_view style, const std::vector<std::string>& texts) {
  std::string html;
  for (const std::string& text : texts) {
    html += fmt::format(R"(<div class="{}">{}</div>)", style, escaped(text));
  }
  return html;
}

std::string row_of(const scaling::PoolReport& report) {
  std::string replicas =
      fmt::format("<b>{}</b> <small>in {} to {}</small>", count_of(report.replicas), report.minimum,
                  count_of(report.maximum));
  if (report.stored_replicas != report.replicas) {
    replicas +=
        fmt::format("<br><small>the cluster has {}</small>", count_of(report.stored_replicas));
  }
  const int queued = report.jobs.waiting + report.jobs.backlog;
  return fmt::format(
      R"(<tr><td><b title="{}">{}</b><br><small>{}</small></td><td>{}</td><td class="count">{}</td>)"
      R"(<td class="count">{}</td><td class="count">{}</td><td class="count">{}</td><td>{}</td><td>{}{}{}</td></tr>)",
      escaped(report.id.kind.str()), escaped(report.id.key.str()),
      report.registration ? escaped(scaling::format_scope(report.registration->scope)) : "",
      replicas, report.jobs.running, report.jobs.waiting, report.jobs.backlog,
      queued > 0 ? format_age(report.longest_wait) : "", chart(report.last_hour),
      lines_of("fault", report.faults), lines_of("limit", report.limits),
      lines_of("faint", {report.reason}));
}

std::string pools_of(const Status& status) {
  if (status.pools.empty()) {
    return "<p>No pool is known.</p>";
  }
  // Those in trouble come first.
  std::string troubled;
  std::string others;
  for (const scaling::PoolReport& pool : status.pools) {
    (pool.faults.empty() && pool.limits.empty() ? others : troubled) += row_of(pool) + '\n';
  }
  return R"(<table id="pools"><tr><th>Pool</th><th>Replicas</th><th class="count">Running</th>)"
         R"(<th class="count" title="Jobs that have a place, and wait for a runner">Waiting</th>)"
         R"(<th class="count" title="Jobs that wait for a place">Backlog</th>)"
         R"(<th class="count">Longest wait</th><th>Last hour</th><th>What holds it back</th></tr>)" +
         troubled + others + "</table>";
}

// "owner/repo#id" as two links, each of which filters by its part.
std::string job_links(const std::string& job) {
  const auto hash = job.rfind('#');
  if (hash == std::string::npos) {
    return escaped(job);
  }
  const auto link = [](std::string_view parameter, const std::string& value) {
    return fmt::format(R"(<a href="?{}={}#decisions">{}</a>)", parameter,
                       escaped(percent_encode(value)), escaped(value));
  };
  return link("repo", job.substr(0, hash)) + '#' + link("job", job.substr(hash + 1));
}

std::string decisions_of(const Status& status) {
  std::string html = fmt::format(
      R"(<form action="#decisions"><label>Repository <input name="repo" value="{}"></label>)"
      R"(<label>Job <input name="job" value="{}"></label><button>Filter</button>)"
      R"(<a href="?">Show all</a></form>)",
      escaped(status.repository), escaped(status.job));
  if (status.decisions.empty()) {
    return html +
           "<p>This replica remembers no such decision. With several replicas, another may have "
           "had the delivery.</p>";
  }
  html +=
      "<table><tr><th>Time "
      "(UTC)</th><th>Outcome</th><th>Event</th><th>Job</th><th>Pool</th><th>Reason</th></tr>";
  for (const scaling::Journal::Entry* entry : status.decisions) {
    const std::string time = format_timestamp(to_timestamp(entry->at));
    const bool failed = entry->outcome == name_of(scaling::Outcome::unavailable);
    const bool refused = entry->outcome == name_of(scaling::Outcome::unmatched);
    html += fmt::format(
        R"(<tr><td title="{}">{}</td><td class="{}{}">{}</td><td title="{}">{}</td><td>{}</td><td>{}</td><td>{}</td></tr>)"
        "\n",
        time, time.substr(time.find('T') + 1, 8), failed ? "fault" : "", refused ? "limit" : "",
        escaped(entry->outcome), escaped(entry->delivery), escaped(entry->action),
        job_links(entry->job), escaped(entry->pool), escaped(entry->reason));
  }
  return html + "</table>";
}

}  // namespace

std::string status_page(const Status& status) {
  return fmt::format(
      R"({}<h1>runner-autoscaler</h1><p class="faint">{} at {}. <a href="?format=json">JSON</a></p>{})"
      R"(<h2>Pools</h2>{}<h2 id="decisions">Recent decisions</h2>{}</body></html>)",
      head, escaped(http::user_agent()), format_timestamp(status.now),
      lines_of("notice", status.failures) + lines_of("notice", status.notices), pools_of(status),
      decisions_of(status));
}

}  // namespace autoscaler::server
