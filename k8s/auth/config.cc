#include "k8s/auth/config.h"

#include "common/files.h"
#include "common/formats/pem.h"
#include "k8s/auth/kubeconfig.h"

namespace autoscaler::k8s {
namespace {

Result<Config> in_cluster_config(const ConfigSearch& search) {
  const std::string_view host = value_of(search.environment, "KUBERNETES_SERVICE_HOST");
  const std::string_view port = value_of(search.environment, "KUBERNETES_SERVICE_PORT");
  const std::string authority_file = search.service_account_folder + "/ca.crt";
  const auto text = read_file(authority_file);
  if (!text) {
    return failure("{}; set automountServiceAccountToken: true on the pod, or pass --kubeconfig",
                   text.error().message);
  }
  const auto authorities = pem::certificates(*text);
  if (!authorities) {
    return failure("{}: {}", authority_file, authorities.error().message);
  }
  const auto ns = read_file(search.service_account_folder + "/namespace");
  const bool ipv6 = host.find(':') != std::string_view::npos;
  return Config{.source = "the pod's service account",
                .server = fmt::format("https://{}{}{}:{}", ipv6 ? "[" : "", host, ipv6 ? "]" : "",
                                      port.empty() ? "443" : port),
                .ns = Namespace(std::string(ns ? trim(*ns) : "")),
                .connection = {.authorities = *authorities, .trust_system_authorities = false},
                .authority_file = authority_file,
                .token_file = search.service_account_folder + "/token"};
}

}  // namespace

Result<Config> find_config(const ConfigSearch& search) {
  const auto load = [&](const std::vector<std::string>& files) {
    return load_kubeconfig(files, search.context, search.environment);
  };
  if (!search.kubeconfig.empty()) {
    return load({search.kubeconfig});
  }
  if (auto files = split(value_of(search.environment, "KUBECONFIG"), ':'); !files.empty()) {
    // As kubectl does, skip the files in the list that do not exist.
    std::erase_if(files, [](const std::string& file) { return !file_exists(file); });
    if (files.empty()) {
      return failure("KUBECONFIG names no file that exists ({}); correct it or unset it",
                     describe_path(std::string(value_of(search.environment, "KUBECONFIG"))));
    }
    return load(files);
  }
  if (search.context.empty() && !value_of(search.environment, "KUBERNETES_SERVICE_HOST").empty()) {
    return in_cluster_config(search);
  }
  const std::string home_file =
      fmt::format("{}/.kube/config", value_of(search.environment, "HOME"));
  if (file_exists(home_file)) {
    return load({home_file});
  }
  return failure("no cluster: {} does not exist; pass --kubeconfig, set KUBECONFIG or run in a pod",
                 home_file);
}

}  // namespace autoscaler::k8s
