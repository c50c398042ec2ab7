#include "k8s/auth/exec_plugin.h"

#include "common/formats/json.h"
#include "common/process.h"

namespace autoscaler::k8s {

Result<ExecCredential> run_exec_plugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  std::vector<std::string> command{plugin.command};
  command.insert(command.end(), plugin.arguments.begin(), plugin.arguments.end());
  const auto output = capture_output(command, plugin.environment, 15min, stop);
  if (!output) {
    return failure("the credential plugin {} {}{}{}", plugin.command, output.error().message,
                   plugin.install_hint.empty() ? "" : ". ", trim(plugin.install_hint));
  }
  const auto document = json::Document::parse(*output);
  const json::Value status = document ? document->root()["status"] : json::Value();
  ExecCredential credential{.token = Secret(status["token"].text()),
                            .client_certificate = status["clientCertificateData"].text(),
                            .client_key = Secret(status["clientKeyData"].text()),
                            .expires = parse_timestamp(status["expirationTimestamp"].text())};
  if (credential.token.empty() && credential.client_certificate.empty()) {
    return failure("the credential plugin {} printed no ExecCredential with a token or certificate",
                   plugin.command);
  }
  return credential;
}

}  // namespace autoscaler::k8s
