#include <filesystem>

#include "common/formats/base64.h"
#include "common/http/url.h"
#include "server/http/listener.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

// GitHub's pages for a new App, with an owner who agrees to everything.
struct Setup : Scenario {
  Setup() {
    url = "http://" + loop.make<server::Listener>(loop, server::Limits(),
                                                  std::bind_front(&FakeGitHub::handle, &github))
                          .listen({"127.0.0.1"})
                          ->str();
    github.organizations["acme"] = {0, {default_group}};
    github.fault = std::bind_front(&Setup::serve_pages, this);
  }

  std::optional<http::Response> serve_pages(const http::Request& request) {
    if (request.method == "POST" &&
        request.url.starts_with("/organizations/acme/settings/apps/new?")) {
      manifest = form_field(request.body, "manifest").value_or("");
      const std::string back = must(json::Document::parse(manifest)).root()["redirect_url"].text();
      return http::Response{
          302,
          {{"Location", back + "?code=CODE&" + request.url.substr(request.url.find('?') + 1)}}};
    }
    if (request.method == "POST" && request.url == "/api/v3/app-manifests/CODE/conversions" &&
        ++conversions == 1) {
      const bool has_hook = manifest.find("hook_attributes") != std::string::npos;
      return http::Response{
          .status = 201,
          .body = json::Text(json::Object{{"id", 4242},
                                          {"html_url", url + "/apps/ours"},
                                          {"pem", app_key().private_key},
                                          {"webhook_secret",
                                           has_hook ? json::Text("HOOKSECRET") : json::Text()}})
                      .str()};
    }
    if (request.url == "/apps/ours/installations/new") {
      github.organizations["acme"].installation = 77;
      return http::Response{.headers = {{"Content-Type", "text/html"}},
                            .body = "<p>It is installed.</p>"};
    }
    return std::nullopt;
  }

  // Returns the address that it prints, or "" if it has ended.
  std::string begin(const Names& flags) {
    Names line{"env",
               "--chdir=" + files.path(),
               service_binary(),
               "setup",
               "--org=acme",
               "--github-enterprise-url=" + url,
               "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
               "--secret=" + ns.name().str() + "/app"};
    line.insert(line.end(), flags.begin(), flags.end());
    command.emplace(line);
    const auto addresses = [&] {
      return matches_of("(http://\\S+state=\\S+)\n", command->output());
    };
    loop.eventually([&] { return !addresses().empty() || command->exit_code(); });
    return addresses().empty() ? "" : *addresses().begin();
  }

  int finish_in_browser(const std::string& address) {
    const TempDir profile;
    Child browser(browser_command(profile, address));
    loop.eventually([&] { return browser.exit_code() && command->exit_code(); }, 2min);
    CHECK_THAT(browser.output(), has("It is installed."));
    CHECK_THAT(command->output(), !has("PRIVATE KEY") && !has("HOOKSECRET") && !has("CODE"));
    return command->wait(0s);
  }

  std::string stored(const std::string& key) { return field("secret/app", ".data." + key); }

  std::string url;
  std::string manifest;
  int conversions = 0;
  std::optional<Child> command;
};

TEST_CASE_METHOD(
    Setup, "in a browser, setup makes an App with just what the controllers need, and its Secret") {
  const std::string name = R"("><script>it's)";
  const std::string address = begin({"--controllers=webhook,autoscaler,runners",
                                     "--url=https://ci.example.com/", "--name=" + name});
  CHECK(must(loop.run(ns.transport().send(
                 {.url = address.substr(0, address.find('?')) + "?code=CODE&state=x"}, {})))
            .status == 403);
  CHECK(finish_in_browser(address) == 0);
  CHECK(must(json::Document::parse(manifest)).root()["name"].text() == name);
  CHECK_THAT(
      manifest,
      has(R"("default_events":["workflow_job"],"default_permissions":{"actions":"read","metadata":"read","organization_self_hosted_runners":"write"})") &&
          has(R"("url":"https://ci.example.com/")") && has(R"("public":false)"));
  CHECK(stored("github_app_private_key") == encode_base64(app_key().private_key));
  CHECK(stored("github_webhook_secret_token") == encode_base64("HOOKSECRET"));
  CHECK(stored("github_app_installation_id") == encode_base64("77"));

  const std::string printed = command->output();
  const auto from = printed.find("helm install");
  const std::string arguments =
      printed.substr(from + std::size("helm install"),
                     printed.find("\n\n", from) - from - std::size("helm install"));
  CHECK_THAT(run_command({"sh", "-c",
                          fmt::format("cd {} && {} template {}", source_path(""),
                                      deploy_tool("helm"), arguments)}),
             has(R"(secretName: "app")") && has("ci.example.com") &&
                 has("kind: CustomResourceDefinition") && has("RUNNER_AUTOSCALER_GITHUB_HOOK"));
}

TEST_CASE_METHOD(Setup,
                 "setup overwrites nothing unasked, and loses no key that the cluster refuses") {
  ns.kubectl({"create", "secret", "generic", "app", "--from-literal=github_token=old",
              "--from-literal=other=kept"});
  CHECK(begin({"--controllers=scale-sets"}).empty());
  CHECK_THAT(command->output(), has("exists; name another with --secret, or give --overwrite"));
  CHECK(begin({"--controllers=gitlab"}).empty());
  CHECK(github.calls.all == 0);

  const std::string address = begin({"--controllers=scale-sets", "--overwrite"});
  const bool is_refused = GENERATE(false, true);
  ns.patch(k8s::secret_resource, "app", fmt::format(R"({{"immutable":{}}})", is_refused));
  CHECK(finish_in_browser(address) == (is_refused ? 1 : 0));
  CHECK_THAT(
      manifest,
      has(R"("default_permissions":{"metadata":"read","organization_self_hosted_runners":"write"})") &&
          !has("hook"));
  CHECK(stored("other") == encode_base64("kept"));
  const std::string file = files / "github-app-4242.json";
  CHECK(std::filesystem::exists(file) == is_refused);
  if (is_refused) {
    using std::filesystem::perms;
    CHECK(std::filesystem::status(file).permissions() == (perms::owner_read | perms::owner_write));
    ns.remove(k8s::secret_resource, "app");
    ns.kubectl({"apply", "--filename", file});
  }
  CHECK(stored("github_app_private_key") == encode_base64(app_key().private_key));
  CHECK(stored("github_app_installation_id") == encode_base64("77"));
  CHECK(stored("github_token").empty());
  CHECK(count_of(" --kubeconfig '", command->output()) == (is_refused ? 2 : 1));
}

TEST_CASE_METHOD(Setup, "without --url, setup makes a secret for the organization's own webhook") {
  CHECK(finish_in_browser(begin({})) == 0);
  CHECK_THAT(manifest,
             has(R"("organization_hooks":"read")") && !has("hook_attributes") && !has("write"));
  const std::string secret = decode_base64(stored("github_webhook_secret_token")).value_or("");
  CHECK(secret.size() == 40);
  CHECK_THAT(command->output(), has("add one to the organization") && !has(secret));
}

TEST_CASE_METHOD(Setup, "on a cluster without ARC, setup wants a controller that makes pods") {
  const std::string bare = files.write(
      "bare", fmt::format("{{current-context: x, contexts: [{{name: x, context: {{cluster: c}}}}], "
                          "clusters: [{{name: c, cluster: {{server: '{}'}}}}]}}",
                          url));
  github.fault = [](const http::Request&) { return FakeGitHub::error(404, "Not Found"); };
  CHECK(begin({"--kubeconfig=" + bare}).empty());
  CHECK_THAT(command->output(), has("this cluster has no ARC") && has("--controllers=scale-sets"));
}

}  // namespace
}  // namespace autoscaler::test
