#include <algorithm>

#include "server/status/page.h"

namespace autoscaler::server {
namespace {

std::string heading(std::string_view style, const std::string& text) {
  return fmt::format(R"(<h1 class="{}">{}</h1>)", style, text);
}

// The one line for someone who was just paged.
std::string verdict_on(const Status& status) {
  int troubled = 0;
  int broken = 0;
  int held_up = 0;
  int running = 0;
  std::chrono::seconds longest{};
  for (const scaling::PoolReport& pool : status.pools) {
    running += pool.jobs.running;
    if (!pool.troubles.empty()) {
      ++troubled;
      broken += pool.troubles.front().is_a_limit() ? 0 : 1;
      held_up += pool.jobs.waiting + pool.jobs.backlog;
      longest = std::max(longest, pool.longest_wait);
    }
  }
  const std::string all = count_of(std::ssize(status.pools), "pool");
  if (troubled > 0) {
    return heading(
        broken > 0 ? "fault" : "limit",
        fmt::format("{} of {} {} in trouble{}.", troubled, all, troubled == 1 ? "is" : "are",
                    held_up > 0 ? fmt::format(", with {} waiting for up to {}",
                                              count_of(held_up, "job"), plain_duration(longest))
                                : ""));
  }
  if (!status.failures.empty()) {
    return heading("fault", "The service itself is in trouble.");
  }
  if (!status.unmatched.empty() &&
      status.now >= status.unmatched.front().since + scaling::UnmatchedJob::patience) {
    return heading("limit", "The pools are well, but a job that matches none has waited " +
                                plain_duration(status.now - status.unmatched.front().since) + '.');
  }
  return status.pools.empty() ? heading("limit", "No pool is known.")
                              : heading("good", fmt::format("All is well: {}, with {} running.",
                                                            all, count_of(running, "job")));
}

std::string notices(std::string_view style, const std::vector<std::string>& texts) {
  std::string html;
  for (const std::string& text : texts) {
    html += fmt::format(R"(<div class="{}">{}</div>)", style, escaped(text));
  }
  return html;
}

}  // namespace

std::string plain_duration(std::chrono::seconds duration) {
  if (duration < 1min) {
    return fmt::format("{} s", std::max(duration, 0s).count());
  }
  return duration < 2h ? fmt::format("{} min", duration / 1min)
                       : fmt::format("{} h", duration / 1h);
}

std::string time_ago(Timestamp time, Timestamp now) {
  return fmt::format(R"(<time title="{}">{} ago</time>)", format_timestamp(time),
                     plain_duration(now - time));
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string status_page(const Status& status) {
  return fmt::format(
      R"({}{}<p class="faint">{} at {}. <a href="?format=json">JSON</a></p>{}{}{}{}{}{}</body></html>)",
      page_head, verdict_on(status), escaped(http::user_agent()), format_timestamp(status.now),
      notices("notice broken", status.failures), notices("notice", status.notices),
      pools_in_trouble(status), unmatched_jobs(status), other_pools(status),
      recent_decisions(status));
}

}  // namespace autoscaler::server
