#include "server/commands/usage_query.h"

#include <charconv>
#include <cmath>

#include "common/formats/json.h"
#include "common/text.h"

namespace autoscaler::server {
namespace {

struct Sample {
  std::pair<std::string, std::string> pool;
  std::string repository;
  double value = 0;
};

// How much each series has risen. increase() alone would extrapolate, and would miss what a series
// had when it first appeared, such as a repository's first job. The dashboard does the same.
std::string rise_of(std::string_view metric, std::chrono::seconds period) {
  return fmt::format(
      "((max_over_time({0}[{1}s]) - (last_over_time({0}[1d] offset {1}s) or "
      // It is older than Prometheus' data, unless its process or the series itself began later.
      "(min_over_time({0}[{1}s]) "
      "unless on (job, instance) (max_over_time({2}[{1}s]) >= time() - {1}) "
      "unless (count_over_time({0}[{1}s]) < on (job, instance) group_left () "
      "max by (job, instance) (count_over_time({2}[{1}s])))) or "
      "0 * max_over_time({0}[{1}s]))) and resets({0}[{1}s]) == 0) or increase({0}[{1}s])",
      fmt::format("runner_autoscaler_{}", metric), period.count(),
      "runner_autoscaler_start_time_seconds");
}

Task<Result<std::vector<Sample>>> query(const Prometheus* prometheus, std::string expression,
                                        Timestamp now) {
  Url url = prometheus->url;
  url.path += url.path.ends_with('/') ? "api/v1/query" : "/api/v1/query";
  url.query =
      fmt::format("query={}&time={}", percent_encode(expression), now.time_since_epoch().count());
  const auto reply =
      co_await prometheus->transport->send({.url = url.str(), .headers = prometheus->headers},
                                           {.connection = prometheus->connection, .timeout = 2min});
  if (!reply) {
    co_return failure("no answer from Prometheus at {}: {}", url.origin(), reply.error().message);
  }
  const auto document = json::Document::parse(reply->body, 8);
  const json::Value root = document ? document->root() : json::Value();
  if (reply->status != 200 || !root["data"]["result"].is_array()) {
    co_return failure("{} answered {}, {}", url.origin(), reply->status,
                      root["error"].present() ? "with: " + root["error"].text()
                                              : "and not as Prometheus' query API does");
  }
  std::vector<Sample> samples;
  for (const json::Value each : root["data"]["result"].items()) {
    const json::Value labels = each["metric"];
    const auto point = each["value"].items();
    const std::string text = point.size() == 2 ? point.back().text() : "";
    double value = NAN;
    std::from_chars(text.data(), text.data() + text.size(), value);
    if (std::isfinite(value)) {
      samples.push_back(
          {{labels["namespace"].text() + '/' + labels["pool"].text(), labels["kind"].text()},
           labels["repository"].text(),
           value});
    }
  }
  co_return samples;
}

}  // namespace

Task<Result<UsageReport>> query_usage(Prometheus prometheus, std::chrono::seconds period,
                                      Timestamp now) {
  const auto by_pool = [&](std::string_view metric) {
    return fmt::format("sum by (namespace, pool, kind) ({})", rise_of(metric, period));
  };
  const auto wait = [&](std::string_view share) {
    return fmt::format("histogram_quantile({}, sum by (namespace, pool, kind, le) ({}))", share,
                       rise_of("job_queue_duration_seconds_bucket", period));
  };
  const std::vector<std::pair<std::string, std::optional<double> PoolUsage::*>> columns{
      {by_pool("job_queue_duration_seconds_count"), &PoolUsage::jobs},
      {wait("0.5"), &PoolUsage::median_wait},
      {wait("0.95"), &PoolUsage::high_wait},
      {by_pool(R"(runner_seconds_total{state="busy"})"), &PoolUsage::busy},
      {by_pool(R"(runner_seconds_total{state="idle"})"), &PoolUsage::idle},
      {by_pool("interrupted_jobs_total"), &PoolUsage::interrupted_jobs}};
  UsageReport usage;
  for (const auto& [expression, column] : columns) {
    const auto samples = co_await query(&prometheus, expression, now);
    if (!samples) {
      co_return samples.error();
    }
    for (const Sample& sample : *samples) {
      usage.pools[sample.pool].*column = sample.value;
    }
  }
  const auto samples =
      co_await query(&prometheus,
                     fmt::format("sum by (repository) ({})",
                                 rise_of(R"(job_seconds_total{repository!=""})", period)),
                     now);
  if (!samples) {
    co_return samples.error();
  }
  for (const Sample& sample : *samples) {
    usage.repositories[sample.repository] = sample.value;
  }
  co_return usage;
}

}  // namespace autoscaler::server
