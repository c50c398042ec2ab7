#include <algorithm>
#include <random>

#include "common/http/url.h"
#include "github/webhooks/signature.h"
#include "server/cli/webhook_secrets.h"
#include "server/commands/commands.h"
#include "server/commands/invocation.h"
#include "server/commands/job_input.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

// As long as GitHub waits.
constexpr Duration timeout = 10s;

struct Delivery {
  std::string event;
  std::string body;
  std::string what;  // For people.
  std::optional<github::JobId> job;
};

std::string payload_of(const github::JobEvent& event) {
  const github::Job& job = event.job;
  json::Writer out;
  out.begin_object().key("action").string(event.action_name).key("workflow_job").begin_object();
  out.key("id").integer(job.id.value()).key("status").string(event.action_name).key("runner_name");
  event.runner.empty() ? out.null() : out.string(event.runner.str());
  out.key("labels").begin_array();
  for (const github::Label& label : job.labels) {
    out.string(label.str());
  }
  out.end_array()
      .end_object()
      .key("repository")
      .begin_object()
      .key("name")
      .string(job.repository.name.str());
  out.key("full_name").string(job.repository.full_name()).key("private").boolean(!job.is_public);
  out.key("owner").begin_object().key("login").string(job.repository.owner.str());
  out.key("type").string("Organization").end_object().end_object();
  if (job.enterprise) {
    out.key("enterprise").begin_object().key("slug").string(job.enterprise->str()).end_object();
  }
  return out.end_object().str();
}

Delivery delivery_of(const github::JobEvent& event, std::string body) {
  return {"workflow_job", std::move(body), event.action_name + ' ' + event.job.display_name(),
          event.job.id};
}

Result<std::vector<Delivery>> made_up(const Invocation& invocation, NamedJob named) {
  const Setting& action = invocation.flags()["action"];
  if (std::ranges::count(split("queued,waiting,in_progress,completed", ','), action.value) == 0) {
    return action.blame({"it must be queued, waiting, in_progress or completed"});
  }
  if (named.job.repository.owner.empty() || !named.has_labels) {
    return Error{"name a job: give --repo OWNER/NAME and --labels A,B, or --payload FILE"};
  }
  if (named.job.id.value() == 0) {
    // Far above any real job's, and still exact in JavaScript.
    std::random_device random;
    named.job.id = github::JobId(std::uniform_int_distribution<std::int64_t>(
        900'000'000'000'000, 999'999'999'999'999)(random));
  }
  named.job.enterprise = invocation.settings().enterprise;
  const github::JobEvent event{.action_name = action.value,
                               .job = named.job,
                               .runner = github::RunnerName(invocation.flags()["runner"].value)};
  return std::vector{delivery_of(event, payload_of(event))};
}

Result<std::vector<Delivery>> deliveries_of(const Invocation& invocation) {
  const Flags& flags = invocation.flags();
  if (flags["payload"].given.empty()) {
    const auto named = job_in_flags(flags);
    return named ? made_up(invocation, *named) : named.error();
  }
  for (const char* name : {"action", "repo", "labels", "public", "job", "runner"}) {
    if (!flags[name].given.empty()) {
      return failure("--payload is the whole event; give it without --{}", name);
    }
  }
  const auto payloads = read_payloads(flags["payload"].value);
  if (!payloads) {
    return payloads.error();
  }
  std::vector<Delivery> deliveries;
  for (const Payload& payload : *payloads) {
    if (payload.event == "ping") {
      deliveries.push_back({payload.event, payload.document.json, payload.event});
    } else if (const auto event = job_event_in(payload)) {
      deliveries.push_back(delivery_of(*event, payload.document.json));
    } else {
      return event.error();
    }
  }
  return deliveries;
}

// Nothing if deliveries are not signed.
Result<std::optional<Secret>> secret_of(const Config& config) {
  if (!config.webhook_secrets.empty()) {
    return std::optional(config.webhook_secrets.front());
  }
  if (config.webhook_secret_file.empty() && config.allows_unsigned) {
    return std::optional<Secret>();
  }
  if (config.webhook_secret_file.empty()) {
    return Error{
        "there is no secret to sign with; set GITHUB_WEBHOOK_SECRET_TOKEN or "
        "--github-webhook-secret-file, or pass --allow-unsigned"};
  }
  const auto secrets = read_secrets_file(config.webhook_secret_file);
  if (!secrets) {
    return secrets.error();
  }
  return std::optional(secrets->front());
}

struct Destination {
  std::string url;
  http::ConnectionOptions connection;
};

Result<Destination> destination_of(const Flags& flags, const Config& config) {
  const auto authorities = authorities_of(flags["ca-file"]);
  if (!authorities) {
    return authorities.error();
  }
  Destination destination{flags["url"].value, {.authorities = *authorities}};
  if (!destination.url.empty()) {
    const auto url = Url::parse(destination.url);
    return url ? Result<Destination>(destination) : flags["url"].blame(url.error());
  }
  ListenAddress address = config.webhook_address;
  if (address.host.empty() || address.host == "0.0.0.0" || address.host == "::") {
    address.host = "127.0.0.1";
  }
  // The certificate is for the service's public name, and no one can come between us on loopback.
  destination.connection.verify_server = address.host != "127.0.0.1" && address.host != "::1";
  destination.connection.direct = true;
  destination.url = fmt::format("{}://{}/", config.tls_certificate_file.empty() ? "http" : "https",
                                address.str());
  return destination;
}

http::Request request_for(const Delivery& delivery, const std::string& url,
                          const std::optional<Secret>& secret) {
  std::random_device random;
  http::Request request{.method = "POST",
                        .url = url,
                        .headers = {{"Content-Type", "application/json"},
                                    {"X-GitHub-Event", delivery.event},
                                    {"X-GitHub-Delivery", fmt::format("sent-{:08x}", random())}},
                        .body = delivery.body};
  if (secret) {
    request.headers.emplace_back("X-Hub-Signature-256", github::sign(request.body, *secret));
  }
  return request;
}

}  // namespace

Result<Report> send(Invocation& invocation) {
  // The variable is a dry-run service's, which is there to be sent to.
  if (invocation.settings().dry_run && !invocation.flags()["dry-run"].given.empty()) {
    return Error{"send has no dry run; `explain` shows what a job would do, and sends nothing"};
  }
  const auto deliveries = deliveries_of(invocation);
  if (!deliveries) {
    return deliveries.error();
  }
  const auto secret = secret_of(invocation.config());
  const auto destination =
      secret ? destination_of(invocation.flags(), invocation.config()) : secret.error();
  if (!destination) {
    return destination.error();
  }
  const auto connection = std::make_shared<const http::ConnectionOptions>(destination->connection);
  Report report;
  json::Writer out;
  out.begin_object().key("deliveries").begin_array();
  for (const Delivery& delivery : *deliveries) {
    const http::Request request = request_for(delivery, destination->url, *secret);
    const auto reply = invocation.wait(
        invocation.transport().send(request, {.connection = connection, .timeout = timeout}));
    if (!reply) {
      return failure("no answer to {} from {}: {}; see --url and --ca-file", delivery.what,
                     destination->url, reply.error().message);
    }
    const std::string_view id =
        http::find_header(request.headers, "X-GitHub-Delivery").value_or("");
    std::vector<std::string> lines = split(reply->body, '\n');
    std::ranges::transform(lines, lines.begin(), shown);
    report.text += fmt::format("{} (delivery {}): {} {}\n", shown(delivery.what), id, reply->status,
                               join(lines, "\n  "));
    report.exit_code = reply->status / 100 == 2 ? report.exit_code : 1;
    out.begin_object().key("delivery").string(id).key("event").string(delivery.event).key("job");
    delivery.job ? out.integer(delivery.job->value()) : out.null();
    out.key("status").integer(reply->status).key("body").string(join(lines, "\n")).end_object();
  }
  if (invocation.wants_json()) {
    report.text = out.end_array().end_object().str() + '\n';
  }
  return report;
}

}  // namespace autoscaler::server
