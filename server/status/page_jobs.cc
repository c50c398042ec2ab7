#include "common/http/url.h"
#include "server/status/page.h"

namespace autoscaler::server {
namespace {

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

std::string row_of(const scaling::Journal::Entry& entry, Timestamp now) {
  const bool failed = entry.outcome == name_of(scaling::Outcome::unavailable);
  const bool refused = entry.outcome == name_of(scaling::Outcome::unmatched);
  return fmt::format(
      R"(<tr><td>{}</td><td class="{}{}">{}</td><td title="{}">{}</td><td>{}</td><td>{}</td><td>{}</td></tr>)"
      "\n",
      time_ago(to_timestamp(entry.at), now), failed ? "fault" : "", refused ? "limit" : "",
      escaped(entry.outcome), escaped(entry.delivery), escaped(entry.action), job_links(entry.job),
      escaped(entry.pool), escaped(entry.reason));
}

}  // namespace

std::string unmatched_jobs(const Status& status) {
  if (status.unmatched.empty()) {
    return "";
  }
  std::string html =
      R"(<h2 id="unmatched">Jobs that match no pool</h2>)"
      R"(<p class="faint">They ask for self-hosted runners. Another cluster may still take them.</p>)";
  for (const auto& [job, since, reason] : status.unmatched) {
    html += fmt::format(R"(<p>{} with <code>{}</code>, queued {}: <span class="{}">{}</span></p>)"
                        "\n",
                        job_links(job.display_name()), escaped(github::format_labels(job.labels)),
                        time_ago(since, status.now),
                        status.now >= since + scaling::UnmatchedJob::patience ? "limit" : "faint",
                        escaped(reason));
  }
  return html;
}

std::string recent_decisions(const Status& status) {
  std::string html = fmt::format(
      R"(<details{}><summary id="decisions">Recent decisions</summary>)"
      R"(<form action="#decisions"><label>Repository <input name="repo" value="{}"></label>)"
      R"(<label>Job <input name="job" value="{}"></label><button>Filter</button>)"
      R"(<a href="?">Show all</a></form>)",
      status.repository.empty() && status.job.empty() ? "" : " open", escaped(status.repository),
      escaped(status.job));
  if (status.decisions.empty()) {
    return html +
           "<p>This replica remembers no such decision. With several replicas, another may have "
           "had the delivery.</p></details>";
  }
  html +=
      R"(<div class="wide"><table><tr><th>When</th><th>Outcome</th><th>Event</th><th>Job</th><th>Pool</th><th>Reason</th></tr>)";
  for (const scaling::Journal::Entry* entry : status.decisions) {
    html += row_of(*entry, status.now);
  }
  return html + "</table></div></details>";
}

}  // namespace autoscaler::server
