#include "runners/gitlab_runner/flags.h"

#include <algorithm>

#include "common/http/hosts.h"
#include "runners/gitlab_runner/names.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

Result<std::optional<k8s::NamespaceSet>> read_namespaces(const Setting& setting) {
  // Beside --watch-namespace, each costs a watch for every kind.
  constexpr std::size_t max_namespaces = 100;
  const std::vector<std::string> names = split(setting.value, ',');
  if (std::ranges::count(names, "*") > 0) {
    return std::optional(k8s::NamespaceSet());
  }
  if (!std::ranges::all_of(names, k8s::is_valid_namespace) || names.size() > max_namespaces) {
    return setting.blame(
        failure("it must be *, or at most {} namespaces in lower-case letters, digits and '-'",
                max_namespaces));
  }
  return names.empty() ? std::nullopt
                       : std::optional(k8s::NamespaceSet(
                             std::set<k8s::Namespace>(names.begin(), names.end())));
}

}  // namespace

std::vector<Flag> flag_table() {
  constexpr std::string_view group = "GitLab";
  return {{group, "allowed-build-namespaces", "LIST", "",
           "Where jobs may run beside their pool's own namespace; * for anywhere"},
          {group, "allowed-gitlab-hosts", "LIST", "",
           "The only hosts that a pool may name as its GitLab or its proxy"},
          {group, "gitlab-reload-time", "DURATION", "2m",
           "How long a kubelet may take to bring a changed config to a manager"},
          scaling::lease_flag_for(original, group)};
}

// Only GitLab's jobs have tags.
void translate_flags(Flags& flags) {
  if (flags.subcommand == "explain" && !flags["tags"].given.empty()) {
    flags.settings["controllers"].value = controller_name.str();
  }
}

Result<Settings> read_settings(const Flags& flags) {
  const auto namespaces = read_namespaces(flags["allowed-build-namespaces"]);
  if (!namespaces) {
    return namespaces.error();
  }
  const auto hosts = http::parse_hosts(flags["allowed-gitlab-hosts"].value);
  if (!hosts) {
    return flags["allowed-gitlab-hosts"].blame(hosts.error());
  }
  const auto lease =
      scaling::read_lease_flag(flags[std::string(original.lease_flag)], original.lease);
  if (!lease) {
    return lease.error();
  }
  const auto reload_time = flags["gitlab-reload-time"].as_duration();
  if (!reload_time) {
    return reload_time.error();
  }
  return Settings{*namespaces, *hosts, *lease,
                  std::chrono::ceil<std::chrono::seconds>(*reload_time)};
}

}  // namespace autoscaler::runners::gitlab_runner
