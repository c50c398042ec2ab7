#include "server/routes.h"

#include "common/log.h"
#include "github/webhooks/signature.h"
#include "scaling/health/diagnosis.h"
#include "server/status/status.h"

namespace autoscaler::server {
namespace {

using scaling::Outcome;

constexpr Duration refusal_memory = 1h;

std::string_view path_of(const http::Request& request) {
  return std::string_view(request.url).substr(0, request.url.find('?'));
}

bool is_read(const http::Request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

http::Response method_not_allowed(const std::string& allowed) {
  return {405, {{"Allow", allowed}}, "use one of " + allowed};
}

// The first lines are the ones that ARC sends, which people's tools look for.
http::Response reply_for(const scaling::Decision& decision) {
  const std::string pool = decision.pool ? decision.pool->name.str() : "";
  switch (decision.outcome) {
    case Outcome::reserved:
      return {.body = fmt::format("scaled {} by 1", pool)};
    case Outcome::released:
      return {.body = fmt::format("scaled {} by -1", pool)};
    case Outcome::unmatched: {
      std::string body = "no horizontalrunnerautoscaler to scale for this github event\n";
      body += decision.reason;
      for (const scaling::Refusal& refusal : decision.refusals) {
        body.append("\n").append(refusal.pool.str()).append(": ").append(refusal.reason);
      }
      return {.body = std::move(body)};
    }
    case Outcome::unavailable:
      return {.status = 503, .body = decision.reason};
    case Outcome::started:
    case Outcome::remembered:
    case Outcome::repeated:
    case Outcome::ignored:
      break;
  }
  return {.body = pool.empty() ? decision.reason : fmt::format("{}: {}", pool, decision.reason)};
}

}  // namespace

Routes::Routes(scaling::Manager& manager, const github::CallMeter& github_calls, Failures failures,
               bool status_open)
    : manager_(manager),
      github_calls_(github_calls),
      failures_(std::move(failures)),
      status_guard_(manager.loop(), manager.kubernetes(), status_open) {
  // A counter that starts at zero shows its first increase; one that appears at 1 does not.
  for (const std::string_view outcome : scaling::outcome_names) {
    deliveries_[outcome] = 0;
  }
  deliveries_["unauthorized"] = deliveries_["malformed"] = 0;
}

Task<http::Response> Routes::on_webhook_port(http::Request request) {
  if (is_read(request)) {
    co_return probe(request).value_or(http::Response{.body = "webhook server is running"});
  }
  if (request.method != "POST") {
    co_return method_not_allowed("GET, HEAD, POST");
  }
  const github::DeliveryId delivery(
      printable(http::find_header(request.headers, "X-GitHub-Delivery").value_or("none"), 80));
  const MonoTime arrived = manager_.loop().now();
  auto event = accept(std::move(request), delivery);
  if (!event) {
    co_return event.error();
  }
  const auto decision = co_await manager_.job_sink()->dispatch(delivery, std::move(*event));
  ++deliveries_[name_of(decision.outcome)];
  if (decision.pool && decision.outcome != Outcome::unavailable &&
      decision.outcome != Outcome::repeated) {
    timings_.on_stored(manager_.loop().now() - arrived);
  }
  http::Response reply = reply_for(decision);
  reply.body += manager_.settings().dry_run ? "\nthis is a dry run, so nothing was written" : "";
  co_return reply;
}

Task<http::Response> Routes::on_metrics_port(http::Request request) {
  if (!is_read(request)) {
    co_return method_not_allowed("GET, HEAD");
  }
  if (path_of(request) == "/metrics") {
    co_return http::Response{
        .headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
        .body = metrics()};
  }
  if (path_of(request) == "/status") {
    if (auto refusal = co_await status_guard_.refusal(request)) {
      co_return std::move(*refusal);
    }
    auto pools = co_await health_.look_closely();
    std::vector<std::string> failures = failures_();
    if (const std::string refused = health_.notes().refused_deliveries(); !refused.empty()) {
      failures.push_back("it refuses every delivery: " + refused);
    }
    co_return serve_status(manager_,
                           {.failures = std::move(failures),
                            .pools = std::move(pools),
                            .unmatched = health_.notes().unmatched_jobs()},
                           request);
  }
  co_return probe(request).value_or(http::Response{
      .status = 404, .body = "not found; try /status, /metrics, /healthz or /readyz"});
}

std::string Routes::metrics() const {
  scaling::Metrics metrics;
  metrics.counter("deliveries_total", "Deliveries answered.").add_each(deliveries_, "outcome");
  metrics.gauge("start_time_seconds", "When this process started, since the Unix epoch.")
      .add(started_.time_since_epoch().count());
  collect(manager_, health_, metrics);
  collect(github_calls_, metrics);
  return render(metrics) + timings_.render();
}

// Anyone can send a bad one. So it takes a while with no good one, and several if any was ever
// good.
std::string Routes::refused_deliveries() const {
  constexpr int convincing = 3;
  const MonoTime now = manager_.loop().now();
  if (!refusals_ || now >= refusals_->last + refusal_memory ||
      (has_accepted_ && refusals_->count < convincing)) {
    return "";
  }
  return now >= refusals_->first + scaling::patience_for(manager_.settings().sync_period)
             ? refusals_->cause
             : "";
}

void Routes::note_refusal(std::string cause) {
  const MonoTime now = manager_.loop().now();
  if (!refusals_ || now >= refusals_->last + refusal_memory) {
    refusals_ = {now};
  }
  refusals_ = {refusals_->first, now, std::move(cause), std::min(refusals_->count, 1'000) + 1};
}

std::optional<http::Response> Routes::probe(const http::Request& request) const {
  if (path_of(request) == "/healthz") {
    return http::Response{.body = "ok"};
  }
  if (path_of(request) != "/readyz") {
    return std::nullopt;
  }
  const auto ready = draining_ ? Error{"shutting down"} : manager_.readiness();
  return ready ? http::Response{.body = "ok"}
               : http::Response{.status = 503, .body = ready.error().message};
}

// It takes the request by value so that the body is freed before the delivery waits.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
Result<github::JobEvent, http::Response> Routes::accept(http::Request request,
                                                        const github::DeliveryId& delivery) {
  if (manager_.job_sink() == nullptr) {
    return answer(delivery, name_of(Outcome::unavailable), 503,
                  "this process takes no deliveries; add webhook to --controllers");
  }
  if (!secrets_.empty()) {
    if (const auto verified = github::verify_signature(request, secrets_); !verified) {
      if (http::find_header(request.headers, "X-GitHub-Event")) {
        note_refusal(verified.error().message);
      }
      return answer(delivery, "unauthorized", 401, verified.error().message);
    }
    refusals_.reset();
    has_accepted_ = true;
  }
  const auto malformed = [&](std::string cause) {
    return answer(delivery, "malformed", 400, std::move(cause));
  };
  const auto payload = github::parse_delivery_body(
      http::find_header(request.headers, "Content-Type").value_or(""), request.body);
  if (!payload) {
    return malformed(payload.error().message);
  }
  if (!payload->root().is_object()) {
    return malformed("the payload must be a JSON object");
  }
  const std::string_view type = http::find_header(request.headers, "X-GitHub-Event").value_or("");
  if (type.empty()) {
    return malformed("the X-GitHub-Event header is missing");
  }
  if (type != "workflow_job") {
    return answer(delivery, name_of(Outcome::ignored), 200,
                  type == "ping" ? "pong"
                                 : fmt::format("ignored the event \"{}\": only workflow_job scales",
                                               printable(type, 40)));
  }
  auto event = github::parse_workflow_job(payload->root());
  if (!event) {
    return malformed(event.error().message);
  }
  return std::move(*event);
}

http::Response Routes::answer(const github::DeliveryId& delivery, std::string_view outcome,
                              int status, std::string reason) {
  ++deliveries_[outcome];
  log::write(status == 200 ? log::Level::info : log::Level::warn, outcome,
             {{"delivery", delivery.str()}, {"reason", reason}});
  return {.status = status, .body = std::move(reason)};
}

}  // namespace autoscaler::server
