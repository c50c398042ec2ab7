#include "tests/support/deliveries.h"

#include "common/formats/json.h"
#include "github/webhooks/signature.h"

namespace autoscaler::test {

std::string JobPayload::json() const {
  const bool is_over = action == "completed";
  const auto slash = repository.find('/');
  json::Writer out;
  out.begin_object().key("action").string(action);
  out.key("workflow_job").begin_object().key("id").integer(id).key("run_id").integer(33714470481);
  out.key("status").string(action).key("conclusion");
  is_over ? out.string(conclusion) : out.null();
  out.key("runner_name");
  is_over || !runner.empty() ? out.string(runner) : out.null();
  out.key("runner_id");
  is_over || !runner.empty() ? out.integer(runner.empty() ? 0 : 7) : out.null();
  for (const auto& [name, time] : {std::pair{"created_at", created},
                                   {"started_at", started},
                                   {"completed_at", is_over ? completed : std::nullopt}}) {
    if (time) {
      out.key(name).string(format_timestamp(*time));
    }
  }
  out.key("steps").begin_array().end_array().key("labels").begin_array();
  for (const std::string& label : labels) {
    out.string(label);
  }
  out.end_array().end_object();

  out.key("repository").begin_object().key("name").string(repository.substr(slash + 1));
  out.key("full_name").string(repository).key("private").boolean(is_private);
  out.key("owner").begin_object().key("login").string(repository.substr(0, slash));
  out.key("type").string("Organization").end_object();
  for (int i = 0; i < padding; ++i) {
    out.key(fmt::format("resource_{}_url", i));
    out.string(fmt::format("https://api.github.com/repos/{}/resources/{}{{/id}}", repository, i));
  }
  out.end_object();
  if (!enterprise.empty()) {
    out.key("enterprise").begin_object().key("slug").string(enterprise).end_object();
  }
  return out.end_object().str();
}

http::Request signed_delivery(const std::string& url, std::string body, const std::string& event) {
  static int deliveries = 0;
  const std::string signature = github::sign(body, Secret(std::string(webhook_secret)));
  return {.method = "POST",
          .url = url,
          .headers = {{"Content-Type", "application/json"},
                      {"X-GitHub-Event", event},
                      {"X-GitHub-Delivery", fmt::format("delivery-{}", ++deliveries)},
                      {"X-Hub-Signature-256", signature}},
          .body = std::move(body)};
}

void set_header(http::Request& request, const std::string& name, const std::string& value) {
  remove_header(request, name);
  request.headers.emplace_back(name, value);
}

void remove_header(http::Request& request, const std::string& name) {
  std::erase_if(request.headers, [&](const auto& header) { return header.first == name; });
}

}  // namespace autoscaler::test
