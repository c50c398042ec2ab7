#include "tests/e2e/scenario.h"

namespace autoscaler::test {

void Scenario::install(const std::string& release, const std::string& chart,
                       const Names& flags) const {
  Names command{deploy_tool("helm"), "template", release, chart, "--namespace=" + ns.name().str()};
  command.insert(command.end(), flags.begin(), flags.end());
  apply(run_command(command));
}

void Scenario::install_roles(const std::string& values) const {
  const std::string roles = run_command(
      {deploy_tool("helm"), "template", "runner-autoscaler", source_path("deploy/chart"),
       "--namespace=" + ns.name().str(), "--show-only=templates/rbac.yaml",
       "--set=watchNamespace=" + ns.name().str(), "--set=" + values});
  // Some may be for other namespaces.
  run_command({LocalCluster::instance().file("kubectl"), "apply", "--filename",
               files.write("roles.yaml", roles)});
}

std::string Scenario::signed_in_here(const std::string& account) const {
  const LocalCluster& cluster = LocalCluster::instance();
  const std::string kubeconfig = fmt::format(
      R"(current-context: x
contexts: [{{name: x, context: {{cluster: c, user: u, namespace: {}}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority: {}}}}}]
users: [{{name: u, user: {{token: {}}}}}])",
      ns.name().str(), cluster.config().server, cluster.file("ca.crt"),
      trim(ns.kubectl({"create", "token", account, "--duration=2h"})));
  return "--kubeconfig=" + files.write(account, kubeconfig);
}

void Scenario::apply(const std::string& yaml) const {
  ns.kubectl({"apply", "--filename", files.write("manifest.yaml", yaml)});
}

std::string Scenario::field(const std::string& object, const std::string& path) const {
  // One object that is missing gives "". An empty list still has its items.
  return ns.kubectl({"get", object, fmt::format("--ignore-not-found={}", path != ".items"),
                     "--output=jsonpath={" + path + '}'});
}

std::string Scenario::await_field(const std::string& object, const std::string& path,
                                  const std::string& wanted) {
  std::string value;
  loop.eventually([&] {
    // The stand-ins stand still while kubectl runs, so it must leave them time.
    loop.eventually([] { return false; }, 50ms);
    return (value = field(object, path)) == wanted;
  });
  return value;
}

void Scenario::await(const std::function<bool()>& condition) {
  if (!loop.eventually(condition)) {
    FAIL(ns.kubectl({"get", "pods"}) << (processes.empty() ? "" : service().child().output()));
  }
}

}  // namespace autoscaler::test
