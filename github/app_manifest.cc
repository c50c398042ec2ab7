#include "github/app_manifest.h"

#include "common/formats/json_text.h"
#include "common/text.h"

namespace autoscaler::github {

std::string registration_page(const Site& site, const Owner& organization,
                              const std::string& state) {
  return fmt::format("{}organizations/{}/settings/apps/new?state={}", site.runner_url,
                     percent_encode(organization.str()), percent_encode(state));
}

std::string app_manifest(const Site& site, const AppWish& wish, const std::string& redirect) {
  json::Object permissions{{"metadata", "read"}};
  for (const auto& [name, access] : wish.permissions) {
    permissions[std::string(name)] = access == Access::write ? "write" : "read";
  }
  json::Object manifest{{"name", wish.name},
                        {"url", site.runner_url + wish.organization.str()},
                        {"description", "Lets runner-autoscaler manage self-hosted runners."},
                        {"public", false},
                        {"redirect_url", redirect},
                        {"default_permissions", permissions}};
  if (wish.webhook) {
    manifest["hook_attributes"] = json::Object{{"url", wish.webhook->str()}, {"active", true}};
    manifest["default_events"] = json::Array{json::Text("workflow_job")};
  }
  return json::Text(manifest).str();
}

Task<Result<NewApp>> redeem(http::Transport* transport, Site site, Secret code) {
  const auto reply = co_await transport->send(
      {.method = "POST",
       .url = fmt::format("{}app-manifests/{}/conversions", site.api_root.str(),
                          percent_encode(code.reveal())),
       .headers = {{"Accept", "application/vnd.github+json"},
                   {"User-Agent", std::string(http::user_agent())}}},
      {.connection = std::make_shared<http::ConnectionOptions>(
           http::ConnectionOptions{site.extra_authorities}),
       .timeout = 1min});
  if (!reply) {
    co_return failure("no answer from GitHub at {}: {}", site.api_root.origin(),
                      reply.error().message);
  }
  if (reply->status != 201) {
    co_return failure("GitHub answered {}{}", reply->status,
                      reply->status >= 400 ? ": " + http::error_message(*reply) : "");
  }
  const auto document = json::Document::parse(reply->body);
  const json::Value app = document ? document->root() : json::Value();
  if (!app["id"].integer() || app["pem"].text().empty()) {
    co_return Error{"GitHub's reply has no App"};
  }
  const auto page = Url::parse(app["html_url"].text());
  co_return NewApp{AppId(std::to_string(app["id"].integer().value_or(0))),
                   page ? *page : site.api_root, Secret(app["pem"].text()),
                   Secret(app["webhook_secret"].text())};
}

}  // namespace autoscaler::github
