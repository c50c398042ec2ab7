#include <algorithm>
#include <cctype>

#include "scaling/health/diagnosis.h"
#include "scaling/rules/tenancy.h"
#include "server/status/page.h"

namespace autoscaler::server {
namespace {

using scaling::PoolReport;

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
                     R"(<title>Jobs, shaded, and runners wanted. The peak is {}.</title>)"
                     R"(<path class="jobs" d="{}V0z"/><path class="replicas" d="{}"/></svg>)",
                     -1.08 * height, width, 1.12 * height, peak,
                     steps(&scaling::History::Sample::jobs),
                     steps(&scaling::History::Sample::replicas));
}

int queued_in(const PoolReport& pool) {
  return pool.jobs.waiting + pool.jobs.backlog;
}

std::string about(const PoolReport& pool) {
  return escaped(fmt::format(
      "{}{}", pool.id.kind.str(),
      pool.registration ? " for " + scaling::format_scope(pool.registration->scope) : ""));
}

// A fix has its commands in backticks.
std::string with_code(const std::string& text) {
  std::string html;
  bool is_code = false;
  for (const char c : escaped(text)) {
    if (c == '`') {
      html += std::exchange(is_code, !is_code) ? "</code>" : "<code>";
    } else {
      html += c;
    }
  }
  return is_code ? html + "</code>" : html;
}

std::string size_of(const PoolReport& pool) {
  std::string text =
      pool.replicas ? "wants " + count_of(*pool.replicas, "runner") : "wants no runners";
  if (pool.stored_replicas != pool.replicas) {
    text += fmt::format(", while the cluster asks for {}", pool.stored_replicas.value_or(0));
  }
  text += pool.maximum ? fmt::format(", and may have {}", *pool.maximum) : "";
  return fmt::format(R"(<span title="{}">{}</span>)", escaped(pool.reason), text);
}

std::string waiting_jobs(const PoolReport& pool, Timestamp now) {
  constexpr std::size_t max_named = 3;
  if (queued_in(pool) == 0) {
    return "";
  }
  std::vector<std::string> jobs;
  for (const scaling::WaitingJob& job : pool.waiting_jobs) {
    if (jobs.size() < max_named) {
      jobs.push_back(fmt::format("{}, queued {}", escaped(job.name), time_ago(job.since, now)));
    }
  }
  if (const auto rest = queued_in(pool) - std::ssize(jobs); rest > 0 && !jobs.empty()) {
    jobs.push_back(fmt::format("and {} more", rest));
  }
  return fmt::format("<p><b>{} waiting{}</b> {}</p>", count_of(queued_in(pool), "job"),
                     jobs.empty() ? "." : ":", join(jobs, "; "));
}

// What it does about its jobs' waits, and what holds it back, beyond its troubles.
std::string notes_on(const PoolReport& pool) {
  std::string html;
  if (const auto& plan = pool.spares) {
    html += fmt::format("<br><small>It keeps {}, {}.</small>",
                        count_of(plan->spares, "spare runner"), escaped(plan->reason));
  }
  for (const std::string& limit : pool.limits) {
    if (std::ranges::count(pool.troubles, limit, &scaling::Trouble::message) == 0) {
      html += fmt::format(R"(<br><small class="limit">{}</small>)", escaped(limit));
    }
  }
  return html;
}

std::string card_of(const PoolReport& pool, Timestamp now) {
  std::string html = fmt::format(R"(<article class="{}"><h3>{} <small>{}</small></h3>)",
                                 pool.troubles.front().is_a_limit() ? "" : "broken",
                                 escaped(pool.id.key.str()), about(pool));
  for (const scaling::Trouble& trouble : pool.troubles) {
    std::string message = trouble.message;
    message.replace(0, 1, 1,
                    static_cast<char>(std::toupper(static_cast<unsigned char>(message[0]))));
    html += fmt::format(R"(<p class="{}">{}</p><p><b>Fix:</b> {}</p>)",
                        trouble.is_a_limit() ? "limit" : "fault", escaped(message),
                        with_code(trouble.fix));
  }
  const auto& runners = pool.runners;
  return fmt::format(R"({}{}<p class="faint">{}It {}.{}</p></article>)"
                     "\n",
                     html, waiting_jobs(pool, now),
                     runners ? fmt::format("Runners: {} starting, {} idle, {} busy. ",
                                           runners->starting, runners->idle, runners->busy)
                             : "",
                     size_of(pool), notes_on(pool));
}

std::string cell(std::optional<int> count) {
  return fmt::format(R"(<td class="count{}">{}</td>)", count > 0 ? "" : " faint",
                     count ? std::to_string(*count) : "?");
}

std::string row_of(const PoolReport& pool) {
  std::string notes;
  if (queued_in(pool) > 0) {
    notes +=
        fmt::format("<br><small>A job has waited {}.</small>", plain_duration(pool.longest_wait));
  }
  notes += notes_on(pool);
  const auto runners = [&](int scaling::RunnerCounts::* state) {
    return cell(pool.runners ? std::optional(*pool.runners.*state) : std::nullopt);
  };
  return fmt::format(
      R"(<tr><td><b>{}</b><br><small>{}; {}</small>{}</td>{}{}{}{}{}<td class="history">{}</td></tr>)"
      "\n",
      escaped(pool.id.key.str()), about(pool), size_of(pool), notes, cell(queued_in(pool)),
      cell(pool.jobs.running), runners(&scaling::RunnerCounts::starting),
      runners(&scaling::RunnerCounts::idle), runners(&scaling::RunnerCounts::busy),
      chart(pool.last_hour));
}

std::string table_of(const std::vector<const PoolReport*>& pools) {
  std::string html =
      R"(<table><tr><th>Pool</th><th class="count">Jobs waiting</th><th class="count">Jobs running</th>)"
      R"(<th class="count">Runners starting</th><th class="count">Idle</th><th class="count">Busy</th>)"
      R"(<th class="history">Last hour</th></tr>)";
  for (const PoolReport* pool : pools) {
    html += row_of(*pool);
  }
  return html + "</table>";
}

std::vector<const PoolReport*> pools_that(const Status& status, bool (*fits)(const PoolReport&)) {
  std::vector<const PoolReport*> pools;
  for (const PoolReport& pool : status.pools) {
    if (fits(pool)) {
      pools.push_back(&pool);
    }
  }
  return pools;
}

bool is_busy(const PoolReport& pool) {
  return pool.jobs.total() > 0 || (pool.runners && pool.runners->total() > pool.runners->idle) ||
         scaling::lacks_runners(pool);
}

}  // namespace

std::string pools_in_trouble(const Status& status) {
  auto pools = pools_that(status, [](const PoolReport& pool) { return !pool.troubles.empty(); });
  std::ranges::sort(pools, {}, [](const PoolReport* pool) {
    return std::tuple(pool->troubles.front().is_a_limit(), -pool->longest_wait, pool);
  });
  std::string html = pools.empty() ? "" : R"(<h2 id="trouble">Pools in trouble</h2>)";
  for (const PoolReport* pool : pools) {
    html += card_of(*pool, status.now);
  }
  return html;
}

std::string other_pools(const Status& status) {
  auto busy = pools_that(
      status, [](const PoolReport& pool) { return pool.troubles.empty() && is_busy(pool); });
  std::ranges::sort(busy, {},
                    [](const PoolReport* pool) { return std::pair(-pool->jobs.total(), pool); });
  const auto idle = pools_that(
      status, [](const PoolReport& pool) { return pool.troubles.empty() && !is_busy(pool); });
  return (busy.empty() ? "" : R"(<h2 id="busy">Busy pools</h2>)" + table_of(busy)) +
         (idle.empty() ? ""
                       : fmt::format(R"(<details id="idle"><summary>{}</summary>{}</details>)",
                                     count_of(std::ssize(idle), "idle pool"), table_of(idle)));
}

}  // namespace autoscaler::server
