#include <algorithm>

#include "common/files.h"
#include "common/formats/json.h"
#include "server/commands/commands.h"
#include "server/commands/invocation.h"
#include "server/commands/output.h"
#include "server/commands/usage_query.h"

namespace autoscaler::server {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::array pool_keys{"jobs",        "medianWaitSeconds", "p95WaitSeconds",
                               "busyMinutes", "idleMinutes",       "interruptedJobs"};

// Go's syntax has no days or weeks.
Result<std::chrono::seconds> period_in(const Setting& setting) {
  constexpr std::chrono::seconds longest = 3'660 * 24h;
  const std::string text = to_lower(trim(setting.value));
  const bool has_days = text.ends_with('d') || text.ends_with('w');
  const auto count = parse_duration(has_days ? text.substr(0, text.size() - 1) + 'h' : text);
  const int hours = has_days ? 24 * (text.ends_with('w') ? 7 : 1) : 1;
  if (!count || *count > longest || *count * hours > longest || *count * hours < 1s) {
    return setting.blame({"it must be from 1s to 3660d, such as 90m, 12h, 7d or 4w"});
  }
  return std::chrono::floor<std::chrono::seconds>(*count * hours);
}

Result<Prometheus> prometheus_in(Invocation& invocation) {
  const Flags& flags = invocation.flags();
  if (flags["prometheus-url"].value.empty()) {
    return Error{"give --prometheus-url, such as http://localhost:9090"};
  }
  const auto url = Url::parse(trim(flags["prometheus-url"].value));
  if (!url) {
    return flags["prometheus-url"].blame(url.error());
  }
  const auto authorities = authorities_of(flags["ca-file"]);
  if (!authorities) {
    return authorities.error();
  }
  Prometheus prometheus{
      &invocation.transport(),
      *url,
      {},
      std::make_shared<http::ConnectionOptions>(http::ConnectionOptions{*authorities})};
  if (const Setting& file = flags["prometheus-token-file"]; !file.value.empty()) {
    const auto token = read_file(file.value);
    if (!token || !http::is_valid_token(trim(*token))) {
      return file.blame(token ? Error{"it must hold one token"} : token.error());
    }
    prometheus.headers.emplace_back(
        "Authorization", http::bearer_authorization(Secret(std::string(trim(*token)))).reveal());
  }
  return prometheus;
}

std::string number(std::optional<double> value, int decimals, double unit = 1) {
  return value ? fmt::format("{:.{}f}", *value / unit, decimals) : "";
}

// Its name, its kind, and then as in `pool_keys`. What is not known is "".
Rows pool_rows(const UsageReport& usage) {
  Rows rows;
  for (const auto& [pool, used] : usage.pools) {
    rows.push_back({pool.first, pool.second, number(used.jobs, 0), number(used.median_wait, 1),
                    number(used.high_wait, 1), number(used.busy, 1, 60), number(used.idle, 1, 60),
                    number(used.interrupted_jobs, 0)});
  }
  return rows;
}

// The largest first.
Rows repository_rows(const UsageReport& usage) {
  std::vector<std::pair<std::string, double>> all(usage.repositories.begin(),
                                                  usage.repositories.end());
  std::ranges::sort(all, {}, [](const auto& each) { return std::pair(-each.second, each.first); });
  Rows rows;
  for (const auto& [name, seconds] : all) {
    rows.push_back({name, number(seconds, 1, 60)});
  }
  return rows;
}

std::string as_text(const UsageReport& usage) {
  if (usage.pools.empty()) {
    return "Prometheus has no usage for that time. Check that it scrapes the service.\n";
  }
  Rows pools = pool_rows(usage);
  for (auto& row : pools) {
    std::ranges::replace(row, std::string(), std::string("-"));
  }
  pools.insert(pools.begin(), {"POOL", "KIND", "JOBS", "MEDIAN WAIT (S)", "P95 WAIT (S)",
                               "BUSY (MIN)", "IDLE (MIN)", "INTERRUPTED"});
  Rows repositories = repository_rows(usage);
  repositories.insert(repositories.begin(), {"REPOSITORY", "MINUTES"});
  return table(pools) + '\n' +
         (usage.repositories.empty()
              ? "No repository is named. The service names them with --metrics-by-repository.\n"
              : table(repositories));
}

std::string as_json(const UsageReport& usage, Timestamp from, Timestamp to) {
  json::Writer out;
  out.begin_object()
      .key("from")
      .string(format_timestamp(from))
      .key("to")
      .string(format_timestamp(to));
  out.key("pools").begin_array();
  for (const auto& row : pool_rows(usage)) {
    out.begin_object().key("pool").string(shown(row[0])).key("kind").string(shown(row[1]));
    for (std::size_t column = 2; const char* key : pool_keys) {
      const std::string& value = row[column++];
      value.empty() ? out.key(key).null() : out.key(key).number(value);
    }
    out.end_object();
  }
  out.end_array().key("repositories").begin_array();
  for (const auto& row : repository_rows(usage)) {
    out.begin_object()
        .key("repository")
        .string(shown(row[0]))
        .key("minutes")
        .number(row[1])
        .end_object();
  }
  return out.end_array().end_object().str() + '\n';
}

// A spreadsheet takes a cell that begins with one of these for a formula, even in quotes.
std::string csv_text(const std::string& text) {
  const std::string safe = shown(text);
  std::string cell = trim(safe).find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : safe) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell + '"';
}

std::string as_csv(const UsageReport& usage) {
  std::string text = fmt::format("type,name,kind,{},jobMinutes\r\n",
                                 join({pool_keys.begin(), pool_keys.end()}, ","));
  for (const auto& row : pool_rows(usage)) {
    text += fmt::format("pool,{},{},{},\r\n", csv_text(row[0]), csv_text(row[1]),
                        join({row.begin() + 2, row.end()}, ","));
  }
  for (const auto& row : repository_rows(usage)) {
    text += fmt::format("repository,{},,{}{}\r\n", csv_text(row[0]),
                        std::string(pool_keys.size(), ','), row[1]);
  }
  return text;
}

}  // namespace

Result<Report> report(Invocation& invocation) {
  const auto period = period_in(invocation.flags()["since"]);
  const auto prometheus = period ? prometheus_in(invocation) : period.error();
  const Timestamp now = invocation.now();
  const auto usage =
      prometheus ? invocation.wait(query_usage(*prometheus, *period, now)) : prometheus.error();
  if (!usage) {
    return usage.error();
  }
  if (invocation.flags()["output"].value == "csv") {
    return Report{as_csv(*usage)};
  }
  return Report{invocation.wants_json() ? as_json(*usage, now - *period, now) : as_text(*usage)};
}

}  // namespace autoscaler::server
