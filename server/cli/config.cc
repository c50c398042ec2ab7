#include "server/cli/config.h"

#include <algorithm>

#include "scaling/rivals.h"
#include "server/cli/webhook_secrets.h"

namespace autoscaler::server {
namespace {

Result<> read_duration(const Setting& setting, Duration& into) {
  const auto duration = setting.as_duration();
  if (!duration) {
    return duration.error();
  }
  into = *duration;
  return Ok{};
}

Result<> read_logging(const Flags& flags, Config& config) {
  const std::map<std::string, log::Level> levels{{"debug", log::Level::debug},
                                                 {"info", log::Level::info},
                                                 {"warn", log::Level::warn},
                                                 {"error", log::Level::error}};
  const std::string level = to_lower(trim(flags["log-level"].value));
  if (const auto number = parse_integer(level)) {
    // As in ARC, 0 is info and lower is more verbose.
    config.log_level = static_cast<log::Level>(std::clamp<std::int64_t>(*number, -1, 2) + 1);
  } else if (levels.contains(level)) {
    config.log_level = levels.at(level);
  } else {
    return flags["log-level"].blame({"it must be debug, info, warn, error or a number"});
  }
  const std::string format = to_lower(trim(flags["log-format"].value));
  if (format != "text" && format != "json") {
    return flags["log-format"].blame({"it must be text or json"});
  }
  config.log_format = format == "json" ? log::Format::json : log::Format::text;
  return Ok{};
}

Result<> read_listeners(const Flags& flags, Config& config) {
  const auto webhook = ListenAddress::parse(trim(flags["webhook-addr"].value));
  if (!webhook) {
    return flags["webhook-addr"].blame(webhook.error());
  }
  config.webhook_address = *webhook;
  if (const auto text = trim(flags["metrics-addr"].value); text != "0" && !text.empty()) {
    const auto metrics = ListenAddress::parse(text);
    if (!metrics) {
      return flags["metrics-addr"].blame(metrics.error());
    }
    config.metrics_address = *metrics;
  }
  const auto status_open = flags["status-open"].as_switch();
  if (!status_open) {
    return status_open.error();
  }
  config.status_open = *status_open;
  const auto by_repository = flags["metrics-by-repository"].as_switch();
  if (!by_repository) {
    return by_repository.error();
  }
  config.scaling.metrics_by_repository = *by_repository;
  config.tls_certificate_file = flags["tls-cert-file"].value;
  config.tls_key_file = flags["tls-private-key-file"].value;
  if (config.tls_certificate_file.empty() != config.tls_key_file.empty()) {
    return Error{
        "HTTPS needs both --tls-cert-file and --tls-private-key-file; give both or neither"};
  }
  if (auto read = read_duration(flags["idle-timeout"], config.idle_timeout); !read) {
    return read;
  }
  if (config.idle_timeout == Duration::zero()) {
    return flags["idle-timeout"].blame({"it must be above 0, and above your load balancer's"});
  }
  return read_duration(flags["shutdown-delay"], config.shutdown_delay);
}

void add_needs(const scaling::ModuleType::Controller& controller, Config& config) {
  config.registers_runners |= controller.borrows_credentials;
  config.uses_own_credentials |= !controller.brings_credentials;
  for (const auto& [name, access] : controller.app_needs) {
    config.app_needs[name] = std::max(config.app_needs[name], access);
  }
}

Result<> read_controllers(const Flags& flags, ModuleTypes modules, Config& config) {
  std::vector<std::string> known;
  for (const scaling::ModuleType& module : modules) {
    for (const auto& controller : module.controllers) {
      known.push_back(controller.name.str());
    }
  }
  const auto no_such = [&](std::string_view name) {
    return flags["controllers"].blame(
        failure("there is no controller \"{}\"; choose among {} and {}", printable(name, 40),
                join({known.begin(), known.end() - 1}, ", "), known.back()));
  };
  for (const std::string& name : split(flags["controllers"].value, ',')) {
    if (std::ranges::count(known, name) == 0) {
      return no_such(name);
    }
    config.scaling.controllers.emplace(name);
  }
  if (config.scaling.controllers.empty()) {
    return no_such("");
  }
  const auto runs = [&](const scaling::ControllerName& name) { return config.scaling.runs(name); };
  for (const scaling::ModuleType& module : modules) {
    // A bad value is an error even in a flag that nothing will read.
    auto factory = module.configure(flags);
    if (!factory) {
      return factory.error();
    }
    for (const auto& each : module.controllers) {
      if (runs(each.name)) {
        add_needs(each, config);
      }
    }
    if (std::ranges::any_of(module.controllers, runs, &scaling::ModuleType::Controller::name) ||
        std::ranges::any_of(module.needed_by, runs)) {
      config.modules.push_back(std::move(*factory));
    }
  }
  return Ok{};
}

Result<> read_mode(const Flags& flags, Config& config) {
  const auto dry_run = flags["dry-run"].as_switch();
  if (!dry_run) {
    return dry_run.error();
  }
  config.scaling.dry_run = *dry_run;
  config.scaling.emits_events = true;
  return Ok{};
}

Result<> read_secrets(const Flags& flags, Config& config) {
  const auto allow_unsigned = flags["allow-unsigned"].as_switch();
  if (!allow_unsigned) {
    return allow_unsigned.error();
  }
  const auto token = flags["github-webhook-secret-token"].value_or_file();
  if (!token) {
    return token.error();
  }
  config.webhook_secrets = secrets_from_value(*token);
  if (const auto given = trim(flags["github-webhook-secret-token"].value); given.starts_with('/')) {
    config.webhook_token_file = given;
  }
  config.webhook_secret_file = flags["github-webhook-secret-file"].value;
  config.allows_unsigned = *allow_unsigned;
  return flags.subcommand.empty() ? require_secret(config) : Ok{};
}

Result<> read_scaling(const Flags& flags, Config& config) {
  scaling::Settings& settings = config.scaling;
  for (std::string& label : split(flags["common-runner-labels"].value, ',')) {
    settings.common_labels.emplace_back(std::move(label));
  }
  if (const auto slug = trim(flags["enterprise-slug"].value); !slug.empty()) {
    settings.enterprise = github::EnterpriseSlug(std::string(slug));
  }
  const auto limit = parse_integer(trim(flags["queue-limit"].value));
  if (!limit || *limit < 0) {
    return flags["queue-limit"].blame({"it must be a whole number, such as 20000"});
  }
  // ARC's chart passes a limit far below ours, which would only refuse jobs.
  settings.max_waiting_deliveries =
      std::max(settings.max_waiting_deliveries, static_cast<std::size_t>(*limit));

  for (const auto& [flag, duration] :
       {std::pair{"default-scale-down-delay", &settings.default_scale_down_delay},
        {"runner-group-cache-ttl", &settings.group_cache_ttl},
        {"max-job-duration", &settings.max_job_duration},
        {"fallback-after", &settings.fallback_after},
        {"sync-period", &settings.sync_period},
        {"recovery-interval", &settings.recovery_interval}}) {
    if (auto read = read_duration(flags[flag], *duration); !read) {
      return read;
    }
  }
  if (settings.sync_period == Duration::zero()) {
    return flags["sync-period"].blame({"it must be above 0, such as 1m"});
  }
  return Ok{};
}

Result<> read_namespaces(const Flags& flags, Config& config) {
  // Each costs a watch for every kind.
  constexpr std::size_t max_namespaces = 100;
  const Setting& setting = flags["watch-namespace"];
  const std::vector<std::string> names = split(setting.value, ',');
  if (!std::ranges::all_of(names, k8s::is_valid_namespace) ||
      (names.empty() && !trim(setting.value).empty())) {
    return setting.blame(
        {"it must be namespaces, in lower-case letters, digits and '-'; omit it to watch all"});
  }
  if (names.size() > max_namespaces) {
    return setting.blame(
        failure("it may name at most {} namespaces; for more, omit it and use --allow-scope",
                max_namespaces));
  }
  config.scaling.namespaces =
      k8s::NamespaceSet(std::set<k8s::Namespace>(names.begin(), names.end()));
  return Ok{};
}

// A list that is given and empty allows nothing, so that no slip turns the guard off.
Result<> read_tenancy(const Flags& flags, Config& config) {
  const Setting& setting = flags["allow-scope"];
  if (setting.value.empty() && setting.given.empty()) {
    return Ok{};
  }
  std::vector<scaling::ScopeGrant> grants;
  for (const std::string& text : split(setting.value, ',')) {
    if (auto grant = scaling::ScopeGrant::parse(text)) {
      grants.push_back(std::move(*grant));
    } else if (!equal_caseless(text, "none")) {
      return setting.blame(grant.error());
    }
  }
  config.scaling.tenancy = scaling::Tenancy(std::move(grants));
  return Ok{};
}

Result<> read_leases(const Flags& flags, Config& config) {
  const auto elects = flags["enable-leader-election"].as_switch();
  if (!elects) {
    return elects.error();
  }
  const k8s::ObjectKey leader{
      k8s::Namespace(std::string(trim(flags["leader-election-namespace"].value))),
      k8s::ObjectName(std::string(trim(flags["leader-election-id"].value)))};
  if (!leader.ns.empty() && !k8s::is_valid_namespace(leader.ns.str())) {
    return flags["leader-election-namespace"].blame(
        {"it must be a namespace; omit it to use our own"});
  }
  if (!k8s::is_valid_name(leader.name.str())) {
    return flags["leader-election-id"].blame(
        {"it must be a name in lower-case letters, digits, '-' and '.'"});
  }
  config.scaling.leader_lease = *elects ? std::optional(leader) : std::nullopt;

  const auto arc = scaling::read_lease_flag(flags["arc-lease"], "actions-runner-controller");
  if (!arc) {
    return arc.error();
  }
  config.scaling.arc_lease = *arc;
  return Ok{};
}

Result<> read_github(const Flags& flags, Config& config) {
  auto settings = make_github_settings(flags);
  if (!settings) {
    return settings.error();
  }
  config.scaling.github_site = std::move(settings->site);
  config.github = std::move(settings->config);
  config.github_files = github_files_of(flags);
  config.read_github = std::bind_front(make_github_settings, flags);

  const Setting& hooks = flags["github-hook"];
  for (const std::string& text : split(hooks.value, ',')) {
    auto hook = github::Hook::parse(text);
    if (!hook) {
      return hooks.blame(hook.error());
    }
    if (!config.github) {
      return hooks.blame(
          {"reading a delivery log needs GitHub credentials; set an App or a token"});
    }
    if (!hook->owner &&
        !std::holds_alternative<github::AppCredentials>(config.github->credentials)) {
      return hooks.blame(
          {"only the App can read its own hook; set the App, and no token or password"});
    }
    config.scaling.hooks.push_back(std::move(*hook));
  }
  return Ok{};
}

}  // namespace

Result<> require_secret(const Config& config) {
  if (config.scaling.takes_deliveries() && config.webhook_secrets.empty() &&
      config.webhook_secret_file.empty() && !config.allows_unsigned) {
    return Error{
        "no webhook secret, so anyone could start runners; set GITHUB_WEBHOOK_SECRET_TOKEN, "
        "--github-webhook-secret-token or --github-webhook-secret-file to the secret of the "
        "webhook in GitHub, or pass --allow-unsigned (RUNNER_AUTOSCALER_ALLOW_UNSIGNED=true)"};
  }
  return Ok{};
}

Result<> require_tenancy(const Config& config) {
  if (config.registers_runners && config.github && !config.scaling.lends_credentials()) {
    return Error{std::string(scaling::credentials_not_lent)};
  }
  return Ok{};
}

k8s::Namespace own_namespace(const Config& config, const k8s::Config& cluster) {
  const k8s::Namespace& ns =
      cluster.ns.empty() ? *config.scaling.namespaces.each().begin() : cluster.ns;
  return ns.empty() ? k8s::Namespace("default") : ns;
}

Result<Config> make_config(Flags flags, const Environment& environment, ModuleTypes modules) {
  for (const scaling::ModuleType& module : modules) {
    if (module.translate != nullptr) {
      module.translate(flags);
    }
  }
  Config config{.unknown_variables = flags.unknown_variables,
                .kubernetes = {.kubeconfig = flags["kubeconfig"].value,
                               .context = flags["context"].value,
                               .environment = environment}};
  if (const auto done = read_controllers(flags, modules, config); !done) {
    return done.error();
  }
  for (const auto read : {read_logging, read_listeners, read_mode, read_scaling, read_namespaces,
                          read_tenancy, read_leases, read_secrets, read_github}) {
    if (const auto done = read(flags, config); !done) {
      return done.error();
    }
  }
  if (const auto chosen = require_tenancy(config);
      !chosen && flags.subcommand.empty() && !config.scaling.dry_run) {
    return chosen.error();
  }
  // As in ARC, where a zone that cannot be loaded means UTC.
  const std::string_view zone = value_of(environment, "TZ");
  if (const auto loaded = TimeZone::load(zone.substr(zone.starts_with(':') ? 1 : 0))) {
    config.scaling.time_zone = *loaded;
  }
  return config;
}

}  // namespace autoscaler::server
