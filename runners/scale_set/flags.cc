#include "runners/scale_set/flags.h"

#include "common/text.h"
#include "runners/lifecycle/flags.h"
#include "runners/scale_set/names.h"

namespace autoscaler::runners::scale_set {
namespace {

constexpr std::string_view group = "Scale sets";

Flag unused(std::string_view name, std::string_view value_name, std::string_view because) {
  return {group, name, value_name, "", fmt::format("Accepted as in ARC; {}", because)};
}

bool is_address(const Setting& setting) {
  return !trim(setting.value).empty() && trim(setting.value) != "0";
}

}  // namespace

std::vector<Flag> flag_table() {
  constexpr std::string_view no_pods = "there are no listener pods";
  constexpr std::string_view no_limit = "the API server sets the pace";
  return with_life_flags({
      {group, "auto-scaling-runner-set-only", "", "false", "The same as --controllers=scale-sets"},
      {group, "watch-single-namespace", "NAME", "", "The same as --watch-namespace"},
      {group, "health-probe-bind-address", "ADDRESS", "", "The same as --webhook-addr"},
      {group, "listener-metrics-addr", "ADDRESS", "", "For the metrics, if --metrics-addr is 0"},
      {group, "exclude-label-propagation-prefix", "LIST", "",
       "A set's labels that begin so do not go to its runners"},
      {group, "github-actions-force-ghes", "TEXT", "",
       "If set, even github.com is taken for an Enterprise Server", "GITHUB_ACTIONS_FORCE_GHES"},
      {group, "update-strategy", "NAME", "immediate",
       "immediate or eventual; both keep to maxRunners, and go on taking jobs"},
      unused("listener-metrics-endpoint", "PATH", "they are at /metrics"),
      unused("auto-scaler-image-pull-secrets", "LIST", no_pods),
      unused("runner-max-concurrent-reconciles", "COUNT", no_limit),
      unused("k8s-client-rate-limiter-qps", "COUNT", no_limit),
      unused("k8s-client-rate-limiter-burst", "COUNT", no_limit),
      unused("workqueue-rate-limiter", "NAME", no_limit),
      unused("pprof-addr", "ADDRESS", "there is no Go to profile"),
  });
}

void translate_flags(Flags& flags) {
  auto& all = flags.settings;
  const auto only = flags["auto-scaling-runner-set-only"].as_switch();
  // A subcommand under `kubectl exec` has the program's name, but not its arguments.
  if (((only && *only) || flags.program == "manager") && !flags["controllers"].is_set()) {
    all["controllers"].value = controller_name.str();
    // It takes no deliveries, and ARC opens no port that it is not asked to.
    if (!flags["webhook-addr"].is_set()) {
      all["webhook-addr"].value = "127.0.0.1:0";
    }
  }
  if (!flags["watch-single-namespace"].value.empty()) {
    all["watch-namespace"] = flags["watch-single-namespace"];
  }
  if (is_address(flags["health-probe-bind-address"])) {
    all["webhook-addr"] = flags["health-probe-bind-address"];
  }
  if (!is_address(flags["metrics-addr"]) && is_address(flags["listener-metrics-addr"])) {
    all["metrics-addr"] = flags["listener-metrics-addr"];
  }
}

Result<Settings> read_settings(const Flags& flags) {
  if (const auto only = flags["auto-scaling-runner-set-only"].as_switch(); !only) {
    return only.error();
  }
  if (const std::string strategy = to_lower(trim(flags["update-strategy"].value));
      strategy != "immediate" && strategy != "eventual") {
    return flags["update-strategy"].blame({"it must be immediate or eventual"});
  }
  auto life = read_life_settings(flags);
  if (!life) {
    return life.error();
  }
  life->shares_lists = true;
  return Settings{*life, !flags["github-actions-force-ghes"].value.empty(),
                  split(flags["exclude-label-propagation-prefix"].value, ',')};
}

}  // namespace autoscaler::runners::scale_set
