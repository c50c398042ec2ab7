#include "server/cli/config.h"

#include <filesystem>

#include "common/formats/base64.h"
#include "common/http/message.h"
#include "github/auth/credentials.h"
#include "runners/summerwind/flags.h"
#include "server/cli/flag_table.h"
#include "server/cli/webhook_secrets.h"
#include "server/file_watch.h"
#include "server/modules.h"
#include "tests/support/catch.h"
#include "tests/support/kinds.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

const std::vector<scaling::ModuleType> modules = server::module_types();
const std::vector<Flag> all_flags = server::service_flags(modules);

Result<server::Config> configure(std::vector<std::string> arguments, Environment environment = {},
                                 const std::string& program = "runner-autoscaler") {
  arguments.insert(arguments.begin(), program);
  environment.try_emplace("GITHUB_WEBHOOK_SECRET_TOKEN", "hunter2");
  const auto flags = server::parse_flags(arguments, environment, all_flags);
  return flags ? server::make_config(*flags, environment, modules) : flags.error();
}

std::vector<std::string> revealed(const std::vector<Secret>& secrets) {
  std::vector<std::string> texts;
  texts.reserve(secrets.size());
  for (const Secret& secret : secrets) {
    texts.push_back(secret.reveal());
  }
  return texts;
}

TEST_CASE("the defaults are the documented ones") {
  const auto config = must(configure({}));
  CHECK(config.webhook_address.str() == ":8000");
  CHECK(config.metrics_address->str() == ":8080");
  CHECK(config.log_level == log::Level::info);
  CHECK(config.idle_timeout == 620s);
  CHECK((config.scaling.takes_deliveries() &&
         config.scaling.runs(scaling::arc::autoscaler_controller)));
  CHECK(config.scaling.default_scale_down_delay == 10min);
  CHECK(config.scaling.group_cache_ttl == 1min);
  CHECK(config.scaling.max_job_duration == 6h);
  CHECK(config.scaling.recovery_interval == 1min);
  CHECK(config.scaling.sync_period == 1min);
  CHECK_FALSE(config.scaling.leader_lease);
  CHECK(config.scaling.arc_lease.value().str() == "actions-runner-controller");
  CHECK_FALSE(config.github);
}

TEST_CASE("the configuration page names every flag") {
  const std::string page = file_content(source_path("docs/configuration.md"));
  const auto flags = must(server::parse_flags(std::vector<std::string>{"x", "-h"}, {}, all_flags));
  for (const auto& [name, setting] : flags.settings) {
    CAPTURE(name);
    CHECK(page.find("`--" + name + '`') != std::string::npos);
    CHECK(flags.text_to_print.find("--" + name) != std::string::npos);
  }
}

TEST_CASE("the subcommands' page names each one, and every flag of its own") {
  const std::string page = file_content(source_path("docs/commands.md"));
  for (const server::Subcommand& subcommand : server::subcommands()) {
    const std::string name(subcommand.name);
    CHECK_THAT(page, has("## " + name));
    const auto flags =
        must(server::parse_flags(std::vector<std::string>{"x", name, "--help"}, {}, all_flags));
    for (const Flag& flag : subcommand.flags) {
      CHECK_THAT(page, has(fmt::format("`--{}", flag.name)));
      CHECK_THAT(flags.text_to_print, has(fmt::format("--{}", flag.name)));
    }
  }
}

TEST_CASE("a subcommand takes the service's flags and variables, and its own only as flags") {
  const Environment variables{{"RUNNER_AUTOSCALER_CONTEXT", "c"}, {"RUNNER_AUTOSCALER_POOL", "p"}};
  const auto flags = must(server::parse_flags(
      std::vector<std::string>{"x", "release", "-n", "ci", "-o=json"}, variables, all_flags));
  CHECK(flags["context"].value == "c");
  CHECK(flags["watch-namespace"].value == "ci");
  CHECK(flags["output"].value == "json");
  CHECK(flags["pool"].value.empty());
  CHECK(server::make_config(flags, {}, modules));  // It needs no webhook secret.
  CHECK_THAT(
      error_of(server::parse_flags(std::vector<std::string>{"x", "--pool=p"}, {}, all_flags)),
      has("no flag --pool"));
  CHECK_THAT(error_of(server::parse_flags(std::vector<std::string>{"x", "explian"}, {}, all_flags)),
             has("or a subcommand"));
  CHECK_THAT(error_of(server::parse_flags(std::vector<std::string>{"x", "-n", "ci", "doctor"}, {},
                                          all_flags)),
             has("subcommand first"));
}

TEST_CASE("flags take Go's syntax") {
  const auto config =
      must(configure({"-webhook-addr=[::1]:1", "-metrics-addr", "0", "--watch-namespace=",
                      "--log-format", "json", "--log-level", "-2", "--context=a", "--context=b=c",
                      "--github-webhook-secret-token", "--[a,b]", "--common-runner-labels=x, y",
                      "-common-runner-labels=z", "--runner-github-url=https://github.com"}));
  CHECK(config.webhook_address.host == "::1");
  CHECK_FALSE(config.metrics_address);
  CHECK(config.scaling.namespaces.is_all());
  CHECK(config.log_format == log::Format::json);
  CHECK(config.log_level == log::Level::debug);
  CHECK(config.kubernetes.context == "b=c");
  CHECK(revealed(config.webhook_secrets) == std::vector<std::string>{"--[a,b]"});
  CHECK(config.scaling.common_labels.size() == 3);
}

TEST_CASE("a value is taken as it was typed") {
  const std::string value = GENERATE(as<std::string>(), "", " ", "a b", "a=b", "a=", "=", "[a,b]",
                                     "{}", "%%", "++", "--", "-", "-2", "-x", "'q'", "doctor");
  for (const std::string flag : {"-context", "--context"}) {
    for (std::vector<std::string> arguments :
         {std::vector{flag, value}, std::vector{fmt::format("{}={}", flag, value)}}) {
      arguments.insert(arguments.begin(), "x");
      arguments.emplace_back("-dry-run");
      const auto flags =
          must(server::parse_flags(arguments, {{"RUNNER_AUTOSCALER_CONTEXT", "c"}}, all_flags));
      CHECK(flags["context"].value == value);
      CHECK(flags["dry-run"].value == "true");
    }
  }
  CHECK(must(configure({"--context=--dry-run"})).kubernetes.context == "--dry-run");
}

TEST_CASE("subcommands take kubectl's short flags, and explain takes a URL anywhere") {
  for (const char* line :
       {"x explain URL -n ci -ojson -f a -f b", "x explain -n=ci -o json URL -f=a --filename b",
        "x explain --namespace ci --job= -output=json -f a -f b --public URL"}) {
    const auto flags = must(server::parse_flags(split(line, ' '), {}, all_flags));
    CHECK(flags.operand == "URL");
    CHECK(flags["watch-namespace"].value == "ci");
    CHECK(flags["output"].value == "json");
    CHECK(flags["filename"].given == std::vector<std::string>{"a", "b"});
  }
}

TEST_CASE("help and the version are asked for with one dash or two") {
  const auto printed = [](const std::string& flag) {
    return must(server::parse_flags(std::vector<std::string>{"x", flag}, {}, all_flags))
        .text_to_print;
  };
  for (const char* flag : {"-h", "--h", "-help", "--help"}) {
    CHECK_THAT(printed(flag), has("--webhook-addr"));
  }
  CHECK(printed("-version") == std::string(http::user_agent()) + '\n');
  CHECK(printed("--version") == printed("-version"));
}

TEST_CASE("a flag beats our variable, which beats ARC's") {
  Environment environment{{"GITHUB_TOKEN", "arc\n"}, {"GITHUB_APP_ID", ""}};
  const auto token = [&](const std::vector<std::string>& flags) {
    return std::get<github::FixedCredentials>(
               must(configure(flags, environment)).github->credentials)
        .authorization.reveal();
  };
  CHECK(token({}) == "Bearer arc");
  environment["RUNNER_AUTOSCALER_GITHUB_TOKEN"] = "ours";
  CHECK(token({}) == "Bearer ours");
  CHECK(token({"--github-token=flag"}) == "Bearer flag");
  CHECK(token({"--github-basicauth-username=me", "--github-basicauth-password=pw"}) ==
        "Basic bWU6cHc=");

  environment["GITHUB_URL"] = "https://proxy.invalid";
  CHECK(must(configure({}, environment)).github->api_root.str() == "https://proxy.invalid/");
  environment["GITHUB_ENTERPRISE_URL"] = "https://acme.ghe.com";
  CHECK(must(configure({}, environment)).github->api_root.str() == "https://api.acme.ghe.com/");
}

TEST_CASE("under the name of ARC's webhook server, only the webhook controller runs") {
  CHECK_FALSE(must(configure({}, {}, "/github-webhook-server"))
                  .scaling.runs(scaling::arc::autoscaler_controller));
  CHECK(must(configure({"--controllers=webhook,autoscaler"}, {}, "github-webhook-server"))
            .scaling.runs(scaling::arc::autoscaler_controller));
}

TEST_CASE("runners are made only when asked for, with the flags of ARC's manager") {
  CHECK_FALSE(must(configure({})).scaling.runs(scaling::arc::runners_controller));
  CHECK(must(configure({"--controllers=runners"})).scaling.runs(scaling::arc::runners_controller));
  const std::vector<std::string> arguments{"runner-autoscaler",
                                           "--runner-image=r",
                                           "--docker-image=d",
                                           "--docker-gid=7",
                                           "--docker-registry-mirror=https://m",
                                           "--runner-image-pull-secret=a",
                                           "--runner-image-pull-secret=b",
                                           "--runner-status-update-hook"};
  const summerwind::PodDefaults pods =
      must(summerwind::read_settings(must(server::parse_flags(arguments, {}, all_flags)))).pods;
  CHECK(join({pods.runner_image, pods.docker_image, pods.docker_gid, pods.docker_registry_mirror},
             " ") == "r d 7 https://m");
  CHECK(pods.image_pull_secrets == std::vector<std::string>{"a", "b"});
  CHECK(pods.status_update_hook);
}

TEST_CASE("the queue limit can only be raised") {
  CHECK(must(configure({"--queue-limit=100"})).scaling.max_waiting_deliveries == 10'000);
  CHECK(must(configure({"--queue-limit=20000"})).scaling.max_waiting_deliveries == 20'000);
}

TEST_CASE("running without a secret must be asked for") {
  Environment blank{{"GITHUB_WEBHOOK_SECRET_TOKEN", "\n"}};
  CHECK_THAT(error_of(configure({}, blank)), has("no webhook secret") && has("--allow-unsigned"));
  CHECK(configure({"--allow-unsigned"}, blank));
  CHECK(configure({"--controllers=autoscaler"}, blank));
  blank["RUNNER_AUTOSCALER_ALLOW_UNSIGNED"] = "1";
  CHECK(configure({}, blank));
  CHECK_FALSE(configure({"--allow-unsigned=false"}, blank));
}

TEST_CASE("the App's key is a path or the content, plain or in base64") {
  const TempDir dir;
  const std::string& key = app_key().private_key;
  for (const std::string& value : {key, dir.write("key", key), dir / "key\n", encode_base64(key)}) {
    const auto config =
        must(configure({"--github-app-id", "4242\n", "--github-app-private-key", value}));
    const auto& app = std::get<github::AppCredentials>(config.github->credentials);
    CHECK(app.id.str() == "4242");
    CHECK_THAT(app.private_key.reveal(), has("BEGIN PRIVATE KEY"));
  }
}

TEST_CASE("bad configuration names its source and its fix, and never a secret") {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--github-tokn=hunter2"}, "there is no flag --github-tokn"},
      {{"--allow-unsigned", "hunter2"}, "argument 2 is not a flag"},
      {{"-context"}, "--context needs a value"},
      {{"--github-tokn", "hunter2"}, "there is no flag --github-tokn"},
      {{"--dry"}, "there is no flag --dry"},
      {{"-host=hunter2"}, "there is no flag --host"},
      {{"-n", "ci"}, "there is no flag --n"},
      {{"doctor", "-nope"}, "there is no flag --nope"},
      {{"doctor", "-f", "x"}, "there is no flag --f"},
      {{"doctor", "--context", "-n", "ci"}, "--context needs a value"},
      {{"doctor", "hunter2"}, "argument 2 is not a flag"},
      {{"explain", "url", "hunter2"}, "argument 3 is not a flag"},
      {{"--dry-run", "--", "hunter2"}, "argument 2 is not a flag"},
      {{"--allow-unsigned="}, "true or false"},
      {{"--context"}, "--context needs a value"},
      {{"--github-webhook-secret-token", "--log-level=debug"}, "secret-token needs a value"},
      {{"--github-hook=orgs/acme"}, "orgs/ORG/hooks/ID"},
      {{"--github-hook=orgs/acme/hooks/1"}, "needs GitHub credentials"},
      {{"--github-hook=app", "--github-token=hunter2"}, "only the App"},
      {{"--webhook-addr=8000"}, "--webhook-addr: \"8000\" is not an address"},
      {{"--metrics-addr=:70000"}, "--metrics-addr"},
      {{"--tls-cert-file=x"}, "both --tls-cert-file and --tls-private-key-file"},
      {{"--log-level=loud"}, "debug, info, warn, error"},
      {{"--log-format=xml"}, "text or json"},
      {{"--controllers=webhook,runner"}, "no controller \"runner\""},
      {{"--controllers="},
       "choose among webhook, autoscaler, runners, scale-sets, evryfs and gitlab"},
      {{"--runner-image="}, "must name an image"},
      {{"--docker-gid=docker"}, "a group's number"},
      {{"--runner-registration-timeout=0s"}, "above 0"},
      {{"--watch-namespace=a,B"}, "it must be namespaces"},
      {{"--watch-namespace=,"}, "it must be namespaces"},
      {{"--queue-limit=many"}, "whole number"},
      {{"--default-scale-down-delay=1d"}, "as in 1h30m"},
      {{"--runner-group-cache-ttl=-1s"}, "must not be negative"},
      {{"--allow-unsigned=maybe"}, "true or false"},
      {{"--github-token=hunter2 x"}, "without spaces"},
      {{"--github-basicauth-username=me"}, "--github-basicauth-password"},
      {{"--github-app-id=1"}, "--github-app-private-key"},
      {{"--github-app-private-key=hunter2"}, "--github-app-id"},
      {{"--github-app-id=my-app", "--github-app-private-key=x"}, "App ID"},
      {{"--github-app-id=1", "--github-app-private-key=hunter2"},
       "neither a file that exists nor a PEM key"},
      {{"--github-enterprise-url=git.example"}, "https://HOST"},
      {{"--github-url=https://me:hunter2@git.example"}, "user name or password"},
      {{"--sync-period=0"}, "--sync-period: it must be above 0"},
      {{"--allow-scope=a=b", "--allow-scope=acme"},
       "--allow-scope: \"acme\" must be NAMESPACE=ORG"},
      {{"--allowed-github-hosts=*.example"}, "HOST or HOST:PORT"},
      {{"--enable-leader-election=maybe"}, "true or false"},
      {{"--leader-election-id=My Lease"}, "lower-case"},
      {{"--leader-election-namespace=a/b"}, "must be a namespace"},
      {{"--arc-lease=actions-runner-controller"}, "NAMESPACE/NAME or none"},
      {{"--github-ca-file=/no/such/file"}, "No such file"},
  };
  for (const auto& [arguments, message] : cases) {
    CHECK_THAT(error_of(configure(arguments)), has(message) && !has("hunter2"));
  }
  CHECK_THAT(error_of(configure({}, {{"RUNNER_AUTOSCALER_LOG_LEVEL", "x"}})),
             has("RUNNER_AUTOSCALER_LOG_LEVEL:"));
}

TEST_CASE("leases, scopes, hosts and the zone reach the settings") {
  const auto settings =
      must(configure({"-enable-leader-election", "--arc-lease=arc/mine", "--allow-scope=a=acme",
                      "--allow-scope", "a=globex,b=acme/app",
                      "--allowed-github-hosts=a.example, https://b.example:8443/,c.example:443"},
                     {{"TZ", "Asia/Tokyo"}}))
          .scaling;
  CHECK(settings.leader_lease.value().str() == "runner-autoscaler");
  CHECK(settings.arc_lease.value().str() == "arc/mine");
  CHECK(settings.tenancy.allows_any_group(k8s::Namespace("a"), github::Owner("acme")));
  CHECK(settings.tenancy.allows_any_group(k8s::Namespace("a"), github::Owner("globex")));
  CHECK_FALSE(settings.tenancy.allows_any_group(k8s::Namespace("b"), github::Owner("acme")));
  CHECK(settings.github_site.other_hosts.at(1).port == "8443");
  const auto may_name = [&](const std::string& url) {
    return static_cast<bool>(github::config_from_secret(
        {{"github_token", Secret("t")}, {"github_url", Secret(url)}}, settings.github_site));
  };
  CHECK(may_name("https://c.example"));
  CHECK(may_name("https://a.example:9"));
  CHECK_FALSE(may_name("http://c.example"));
  CHECK_FALSE(may_name("https://c.example:9"));
  CHECK(settings.time_zone.to_local(Timestamp()) == LocalTime(9h));
  CHECK_FALSE(must(configure({"--arc-lease=none"})).scaling.arc_lease);
}

TEST_CASE("secrets are accepted as people store them") {
  using Texts = std::vector<std::string>;
  CHECK(revealed(server::secrets_from_value("a\r\n")) == Texts{"a", "a\r\n"});
  const auto from_file = [](const char* text) {
    return revealed(must(server::secrets_from_file(text)));
  };
  CHECK(from_file("a\r\n\r\nb c\n d") == Texts{"a", "b c", "d", " d"});
  CHECK(from_file("\xEF\xBB\xBFz\n").at(0) == "z");
  CHECK(from_file("# rotated in May\n###\n#x9\n") == Texts{"#x9"});
  CHECK_THAT(error_of(server::secrets_from_file(" \n#\n")), has("empty"));
  CHECK_THAT(error_of(server::secrets_from_file(app_key().private_key)), has("PEM"));

  const TempDir dir;
  const auto config =
      must(configure({"--github-webhook-secret-token=" + dir.write("secret", "s\n")}));
  CHECK(revealed(config.webhook_secrets).at(0) == "s");
}

TEST_CASE("a secret that begins with / and names no readable file is refused") {
  const TempDir dir;
  std::filesystem::create_symlink(dir / "gone", dir / "link");
  const std::vector<std::pair<std::string, std::string>> paths{
      {"/no/such/folder/secret", "No such file"},
      {dir / "a+b=c", "No such file"},
      {dir / "link", "No such file"},
      {dir.path(), "Is a directory"},
      {dir.write("file", "s") + "/below", "Not a directory"},
      {dir.write("wide", "\xFF\xFEs"), "it is UTF-16"}};
  const auto [flag, variable, partner] = GENERATE(table<std::string, std::string, std::string>(
      {{"--github-webhook-secret-token", "GITHUB_WEBHOOK_SECRET_TOKEN", "--allow-unsigned"},
       {"--github-token", "GITHUB_TOKEN", "--allow-unsigned"},
       {"--github-basicauth-password", "GITHUB_BASICAUTH_PASSWORD",
        "--github-basicauth-username=me"},
       {"--github-app-private-key", "GITHUB_APP_PRIVATE_KEY", "--github-app-id=1"}}));
  for (const auto& [path, cause] : paths) {
    const std::string problem = fmt::format(": cannot read {}: {}", path, cause);
    CHECK_THAT(error_of(configure({partner, flag, path})), has(flag + problem));
    CHECK_THAT(error_of(configure({partner}, {{variable, " " + path + "\r\n"}})),
               has(variable + problem));
    for (const server::Subcommand& subcommand : server::subcommands()) {
      CHECK_THAT(error_of(configure({std::string(subcommand.name), partner, flag, path})),
                 has(flag + problem));
    }
  }
}

TEST_CASE("a secret that itself begins with / is given in a file") {
  const std::string secret = "/hunter2+x=";
  CHECK_THAT(error_of(configure({"--github-webhook-secret-token", secret})),
             has("put it in a file") && !has("hunter2"));

  const TempDir dir;
  const std::string file = dir.write("secret", secret + "\r\n");
  const auto authorization = [](const std::vector<std::string>& flags) {
    return std::get<github::FixedCredentials>(must(configure(flags)).github->credentials)
        .authorization.reveal();
  };
  CHECK(revealed(must(configure({"--github-webhook-secret-token", file})).webhook_secrets).at(0) ==
        secret);
  CHECK(authorization({"--github-token", file}) == "Bearer " + secret);
  CHECK(authorization({"--github-basicauth-username=me", "--github-basicauth-password", file}) ==
        "Basic " + encode_base64("me:" + secret));
}

TEST_CASE("a watched file that vanishes leaves the old in force until it is back") {
  TestLoop loop(TestLoop::Time::flowing);
  const TempDir dir;
  std::vector<std::string> applied;
  auto& watch =
      loop.make<server::FileWatch>(loop, "test", std::vector{dir.write("file", "first")},
                                   [&](const std::vector<std::string>& contents) -> Result<> {
                                     applied.push_back(contents.at(0));
                                     return Ok{};
                                   });
  REQUIRE(watch.start());
  std::filesystem::remove(dir / "file");
  int polls = 0;
  CHECK(loop.eventually([&] {
    loop.advance(1s);
    if (++polls == 20) {
      dir.write("file", "second");
    }
    return applied.size() > 1;
  }));
  CHECK(applied == std::vector<std::string>{"first", "second"});
}

TEST_CASE("a watched file applies once it has settled, and a bad one leaves the old in force") {
  TestLoop loop(TestLoop::Time::flowing);
  const TempDir dir;
  std::vector<std::string> offered;
  auto& watch =
      loop.make<server::FileWatch>(loop, "test", std::vector{dir.write("file", "first")},
                                   [&](const std::vector<std::string>& contents) -> Result<> {
                                     offered.push_back(contents.at(0));
                                     return offered.back() == "bad" ? Result<>(Error{"bad"}) : Ok{};
                                   });
  REQUIRE(watch.start());
  for (const std::string content : {"bad", "second"}) {
    dir.write("file", content);
    CHECK(loop.eventually([&] {
      loop.advance(100ms);
      return offered.back() == content;
    }));
  }
  CHECK(offered.front() == "first");
}

TEST_CASE("the service's credentials register runners only for namespaces that were chosen") {
  const std::string runners = "--controllers=runners";
  const std::string token = "--github-token=t";
  CHECK(error_of(configure({runners, token})) == scaling::credentials_not_lent);
  CHECK(error_of(configure({runners, token, "--watch-namespace="})) ==
        scaling::credentials_not_lent);
  for (const char* choice : {"--allow-scope=*=*", "--watch-namespace=a,b", "--dry-run"}) {
    CHECK(configure({runners, token, choice}));
  }
  CHECK(configure({runners}));
  CHECK(configure({token}));
  for (const char* nothing : {"--allow-scope=", "--allow-scope=,", "--allow-scope=None"}) {
    CHECK_FALSE(must(configure({runners, token, nothing}))
                    .scaling.tenancy.allows_any_group(k8s::Namespace("a"), github::Owner("acme")));
  }
  CHECK(must(configure({"--watch-namespace=a, b", "--watch-namespace=c,a"}))
            .scaling.namespaces.each()
            .size() == 3);
}

}  // namespace
}  // namespace autoscaler::test
