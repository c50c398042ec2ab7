#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/environment.h"
#include "common/http/message.h"
#include "common/result.h"
#include "k8s/object.h"

namespace autoscaler::k8s {

// A program that prints credentials, by the client.authentication.k8s.io protocol.
struct ExecPlugin {
  std::string command;
  std::vector<std::string> arguments;
  Environment environment;  // All of it, KUBERNETES_EXEC_INFO included.
  std::string install_hint;
};

// Where the API server is and how to prove who we are. What is named by file or plugin may change
// while we run; the Authenticator loads it.
struct Config {
  std::string source;  // For the log: a kubeconfig context, or the service account.
  std::string server;  // Without a trailing slash.
  Namespace ns;        // Of the pod or the context; empty if it names none.
  http::ConnectionOptions connection;
  http::Headers impersonation;
  Secret authorization;
  std::string authority_file;
  std::string token_file;
  std::string client_certificate_file;
  std::string client_key_file;
  std::optional<ExecPlugin> exec;
};

struct ConfigSearch {
  std::string kubeconfig;
  std::string context;
  Environment environment;
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// Takes the first of: the given kubeconfig, KUBECONFIG, the pod's service account, and
// ~/.kube/config. It blocks.
Result<Config> find_config(const ConfigSearch& search);

}  // namespace autoscaler::k8s
