#include "github/setup.h"

#include <cstdio>

#include "common/digest.h"
#include "common/formats/pem.h"
#include "scaling/rules/arc.h"
#include "server/commands/commands.h"
#include "server/commands/invocation.h"
#include "server/commands/output.h"
#include "server/commands/setup_page.h"
#include "server/commands/setup_secret.h"

namespace autoscaler::server {
namespace {

// GitHub's code lasts no longer.
constexpr Duration patience = 1h;
constexpr Duration poll_interval = 2s;
constexpr const char* webhook_secret_key = "github_webhook_secret_token";

void say(const std::string& line) {
  std::fputs((shown(line) + '\n').c_str(), stderr);
}

struct Plan {
  github::AppWish app;
  k8s::ObjectKey secret;
  bool overwrites = false;
};

Result<github::AppWish> wish_in(const Flags& flags, const Config& config) {
  const std::string organization(trim(flags["org"].value));
  if (!github::is_valid_name(organization)) {
    return Error{"give --org, with the organization's name as it stands in its address"};
  }
  github::AppWish wish{
      github::Owner(organization),
      flags["name"].value.empty() ? organization + "-runners" : flags["name"].value,
      config.app_needs};
  if (wish.permissions.empty()) {
    return Error{"these controllers need no GitHub App"};
  }
  const auto for_repositories = flags["repository-pools"].as_switch();
  if (!for_repositories) {
    return for_repositories.error();
  }
  if (*for_repositories) {
    wish.permissions["administration"] = wish.permissions[github::runners_permission];
  }
  if (flags["url"].value.empty()) {
    // The webhook is then the organization's, and its log takes this.
    if (config.scaling.takes_deliveries()) {
      wish.permissions["organization_hooks"] = github::Access::read;
    }
    return wish;
  }
  const auto url = config.scaling.takes_deliveries()
                       ? Url::parse(trim(flags["url"].value))
                       : Error{"only the webhook controller takes deliveries"};
  if (!url) {
    return flags["url"].blame(url.error());
  }
  wish.webhook = *url;
  return wish;
}

Result<Plan> plan_in(const Flags& flags, const Config& config) {
  if (config.scaling.dry_run) {
    return Error{"setup has no dry run; GitHub shows what the App asks for before it creates it"};
  }
  const auto wish = wish_in(flags, config);
  const auto overwrites = wish ? flags["overwrite"].as_switch() : wish.error();
  if (!overwrites) {
    return overwrites.error();
  }
  const std::vector<std::string> parts = split(flags["secret"].value, '/');
  if (parts.size() != 2 || !k8s::is_valid_namespace(parts[0]) || !k8s::is_valid_name(parts[1])) {
    return flags["secret"].blame({"it must be NAMESPACE/NAME"});
  }
  return Plan{*wish, {k8s::Namespace(parts[0]), k8s::ObjectName(parts[1])}, *overwrites};
}

std::string quoted(const std::string& text) {
  std::string word = "'";
  for (const char c : shown(text)) {
    word += c == '\'' ? R"('\'')" : std::string(1, c);
  }
  return word + '\'';
}

// The flags that make another program use the cluster that we use.
std::string same_cluster(const Flags& flags, std::string_view context_flag) {
  std::string words;
  if (!flags["kubeconfig"].value.empty()) {
    words += " --kubeconfig " + quoted(flags["kubeconfig"].value);
  }
  if (!flags["context"].value.empty()) {
    words += fmt::format(" {} {}", context_flag, quoted(flags["context"].value));
  }
  return words;
}

// The App's permissions follow from the controllers, so a wrong choice must show before it exists.
Result<> check_controllers(Invocation& invocation) {
  const Config& config = invocation.config();
  if (!config.uses_own_credentials || config.registers_runners) {
    return Ok{};
  }
  const auto reply =
      invocation.wait(invocation.kubernetes().get(std::string(scaling::arc::legacy_api)));
  if (!reply && reply.error().not_found()) {
    return Error{
        "this cluster has no ARC, and none of these controllers makes pods; give "
        "--controllers=scale-sets, or --controllers=webhook,autoscaler,runners"};
  }
  return Ok{};
}

std::string helm_command(const Plan& plan, const Invocation& invocation) {
  const Config& config = invocation.config();
  const bool mounts_secret = config.uses_own_credentials || config.registers_runners;
  std::vector<std::string> controllers;
  std::ranges::transform(config.scaling.controllers, std::back_inserter(controllers),
                         [](const auto& name) { return name.str(); });
  std::vector<std::string> values{"image.repository=REGISTRY/runner-autoscaler",
                                  fmt::format("controllers={{{}}}", join(controllers, ","))};
  if (mounts_secret) {
    values.push_back("existingSecret=" + plan.secret.name.str());
  }
  if (config.registers_runners) {
    values.push_back(fmt::format("flags.allow-scope={{ci={}}}", plan.app.organization.str()));
  }
  for (const char* name : {"github-enterprise-url", "github-url"}) {
    if (const Setting& flag = invocation.flags()[name]; flag.is_set()) {
      values.push_back(fmt::format("flags.{}={}", name, flag.value));
    }
  }
  if (const auto& url = plan.app.webhook) {
    values.push_back(
        fmt::format("flags.github-hook=app,ingress.enabled=true,ingress.host={},ingress.tlsSecret="
                    "autoscaler-tls",
                    url->host));
  }
  std::string command =
      fmt::format("  helm install runner-autoscaler deploy/chart --namespace {} --create-namespace",
                  mounts_secret ? plan.secret.ns.str() : "runner-autoscaler") +
      same_cluster(invocation.flags(), "--kube-context");
  for (const std::string& value : values) {
    command += " \\\n    --set " + quoted(value);
  }
  return command;
}

std::string next_steps(const Plan& plan, const Invocation& invocation) {
  const Config& config = invocation.config();
  std::string text =
      fmt::format("Install the service, with your registry in the place of REGISTRY:\n\n{}\n",
                  helm_command(plan, invocation));
  if (config.registers_runners) {
    text += "\nThat lets the pools in the namespace ci have runners.\n";
  } else if (!config.uses_own_credentials) {
    text += fmt::format(
        "\nThen give a scale set in the namespace {} this field: githubConfigSecret: {}\n",
        plan.secret.ns.str(), plan.secret.name.str());
  }
  if (config.scaling.takes_deliveries() && !plan.app.webhook) {
    text += fmt::format(
        "\nThe App has no webhook, so add one to the organization, as in docs/install.md. Its "
        "secret is the key {} of the Secret.\n",
        webhook_secret_key);
  }
  return text;
}

// From the page's first visit until the App is installed. Its arguments must outlive it.
class Setup {
 public:
  Setup(Invocation& invocation, const Plan& plan)
      : invocation_(invocation),
        plan_(plan),
        site_(invocation.settings().github_site),
        secret_(invocation.kubernetes(), plan.secret),
        page_(invocation.loop(), site_, plan.app, std::bind_front(&Setup::on_code, this)) {}
  ~Setup() { invocation_.loop().shutdown(); }
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  Task<Result<Report>> run() {
    const auto prepared = co_await secret_.prepare(plan_.overwrites);
    const auto address = prepared ? page_.listen() : prepared.error();
    if (!address) {
      co_return address.error();
    }
    say("Open this address in a browser on this machine, as an owner of the organization: " +
        *address);
    if (!co_await is_stored_.wait_until(invocation_.loop().now() + patience) && !app_) {
      co_return Error{"no App was created within an hour"};
    }
    co_await is_stored_.wait();
    say("Waiting until the App is installed, at " + installation_page());
    const auto installation = co_await await_installation();
    if (!installation) {
      co_return failure("{}; its credentials are in {}", installation.error().message, place());
    }
    data_["github_app_installation_id"] = Secret(std::to_string(installation->value()));
    co_await store();
    if (secret_.refusal().empty()) {
      co_return Report{fmt::format("The App is installed, and its credentials are in {}.\n{}",
                                   place(), next_steps(plan_, invocation_))};
    }
    co_return Report{
        fmt::format("The App is installed, but the cluster refused its Secret: {0}\nOnce that is "
                    "mended, run this:\n\n  kubectl{3} apply -f {1} && rm {1}\n\n{2}",
                    shown(secret_.refusal()), file(), next_steps(plan_, invocation_),
                    same_cluster(invocation_.flags(), "--context")),
        1};
  }

 private:
  std::string file() const { return fmt::format("github-app-{}.json", app_.value().id.str()); }
  std::string place() const {
    return secret_.refusal().empty() ? "the Secret " + plan_.secret.str() : "the file " + file();
  }
  std::string installation_page() const { return app_.value().page.str() + "/installations/new"; }

  Task<Result<std::string>> on_code(Secret code) {
    if (!app_) {
      auto app = co_await github::redeem(&invocation_.transport(), site_, std::move(code));
      if (!app) {
        say("The App's key could not be fetched: " + app.error().message);
        co_return app.error();
      }
      app_ = std::move(*app);
      invocation_.loop().spawn(store_new_app());
    }
    co_return installation_page();
  }

  Task<> store_new_app() {
    const github::NewApp& app = app_.value();
    // A token or another App's installation would override the new App.
    data_ = {{"github_app_id", Secret(app.id.str())},
             {"github_app_private_key", app.private_key},
             {"github_app_installation_id", Secret()},
             {"github_token", Secret()}};
    if (plan_.app.webhook) {
      data_[webhook_secret_key] = app.webhook_secret;
    } else if (invocation_.settings().takes_deliveries() && !secret_.has(webhook_secret_key)) {
      data_[webhook_secret_key] = Secret(random_hex(20));
    }
    co_await store();
    say(fmt::format("The App {} is created, and its credentials are in {}.", app.id.str(),
                    place()));
    is_stored_.set();
  }

  // Giving up would lose the key.
  Task<> store() {
    while (true) {
      const auto stored = co_await secret_.store(data_, file());
      if (stored) {
        co_return;
      }
      say(fmt::format("The key is stored nowhere yet, so keep this running: {}; {}",
                      secret_.refusal(), stored.error().message));
      co_await invocation_.loop().sleep(5 * poll_interval);
    }
  }

  Task<Result<github::InstallationId>> await_installation() {
    Loop& loop = invocation_.loop();
    const auto key = pem::private_key(app_.value().private_key.reveal());
    if (!key) {
      co_return failure("the App's key cannot be used: {}", key.error().message);
    }
    client_.emplace(loop, invocation_.transport(),
                    github::Config{site_.api_root, site_.extra_authorities,
                                   github::AppCredentials{app_.value().id, {}, *key}});
    for (const MonoTime limit = loop.now() + patience;;) {
      const auto installation =
          co_await github::fetch_installation(&*client_, plan_.app.organization);
      if (installation) {
        co_return *installation;
      }
      if (loop.now() >= limit) {
        co_return failure("the App was not installed within an hour: {}",
                          installation.error().message);
      }
      co_await loop.sleep(poll_interval);
    }
  }

  Invocation& invocation_;
  const Plan& plan_;
  github::Site site_;
  AppSecret secret_;
  AppSecret::Data data_;
  std::optional<github::NewApp> app_;
  std::optional<github::Client> client_;
  Latch is_stored_{invocation_.loop()};
  SetupPage page_;
};

}  // namespace

Result<Report> setup(Invocation& invocation) {
  const auto plan = plan_in(invocation.flags(), invocation.config());
  if (const auto connected = plan ? invocation.connect() : plan.error(); !connected) {
    return connected.error();
  }
  if (const auto checked = check_controllers(invocation); !checked) {
    return checked.error();
  }
  Setup flow(invocation, *plan);
  return invocation.wait(flow.run());
}

}  // namespace autoscaler::server
