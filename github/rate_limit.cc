#include "github/rate_limit.h"

namespace autoscaler::github {
namespace {

std::optional<Duration> time_to_reset(const http::Response& response, WallTime wall_now) {
  const auto reset = http::integer_header(response, "X-RateLimit-Reset");
  if (!reset) {
    return std::nullopt;
  }
  // The reset is on GitHub's clock, which ours may differ from.
  const Timestamp sent = http::date_of(response).value_or(to_timestamp(wall_now));
  return std::clamp(Timestamp(std::chrono::seconds(*reset)), sent + 1s, sent + 1h) - sent;
}

bool mentions_rate_limit(const http::Response& response) {
  const std::string body = to_lower(response.body);
  return body.find("rate limit") != std::string::npos ||
         body.find("secondary-rate-limits") != std::string::npos;
}

}  // namespace

bool RateLimit::observe(const http::Response& response, Urgency urgency, MonoTime now,
                        WallTime wall_now) {
  count(response, urgency, now, wall_now);
  const bool exhausted = http::integer_header(response, "X-RateLimit-Remaining") == 0;
  const auto retry_after = http::retry_after(response);
  // A 403 also means a missing permission, which waiting does not cure.
  const bool refused =
      response.status == 429 ||
      (response.status == 403 && (exhausted || retry_after || mentions_rate_limit(response)));

  std::optional<Duration> pause = refused ? retry_after : std::nullopt;
  if (!pause && exhausted) {
    pause = time_to_reset(response, wall_now);
  }
  // Calls that were already under way say nothing new, so they do not lengthen the backoff.
  if (now >= blocked_until_) {
    if (!refused) {
      secondary_.reset();
    } else if (!pause) {
      pause = secondary_.next();
    }
  }
  if (pause) {
    blocked_until_ = std::max(blocked_until_, now + *pause);
  }
  return refused;
}

void RateLimit::count(const http::Response& response, Urgency urgency, MonoTime now,
                      WallTime wall_now) {
  if (now >= minute_.ends) {
    minute_ = {.ends = now + 1min};
  }
  const auto limit = http::integer_header(response, "X-RateLimit-Limit");
  const auto remaining = http::integer_header(response, "X-RateLimit-Remaining");
  if (limit && remaining) {
    limit_ = limit;
    remaining_ = *remaining;
    const std::int64_t reset = http::integer_header(response, "X-RateLimit-Reset").value_or(0);
    if (reset > reset_ || now >= hour_.ends) {
      hour_ = {.ends = now + time_to_reset(response, wall_now).value_or(1h)};
      reset_ = reset;
    }
  }
  if (urgency >= Urgency::renewal) {
    ++minute_.calls;
    hour_.calls += response.status != 304 ? 1 : 0;
  }
}

Duration RateLimit::wait(Urgency urgency, MonoTime now) const {
  MonoTime until = blocked_until_;
  if (urgency == Urgency::polling && limit_ && remaining_ <= *limit_ / 10) {
    until = std::max(until, hour_.ends);
  }
  if (urgency >= Urgency::renewal && limit_) {
    const std::int64_t quarter = *limit_ / 4;
    const auto share_of = [urgency](std::int64_t calls) {
      return calls - calls / 4 * (static_cast<int>(urgency) - static_cast<int>(Urgency::renewal));
    };
    // Other replicas and programs spend this limit too, so its last quarter is left for routing.
    if (hour_.calls >= share_of(quarter) || remaining_ <= quarter) {
      until = std::max(until, hour_.ends);
    }
    // Three replicas at this pace stay under GitHub's secondary limit of 900 calls a minute.
    if (minute_.calls >= share_of(std::max<std::int64_t>(250, quarter / 15))) {
      until = std::max(until, minute_.ends);
    }
  }
  return now < until ? std::chrono::ceil<Duration>(until - now) : Duration::zero();
}

}  // namespace autoscaler::github
