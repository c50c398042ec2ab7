// The modules' lists of permissions are the truth. `doctor` checks those, and the chart must match.

#include "common/formats/documents.h"
#include "k8s/codec.h"
#include "server/cli/config.h"
#include "server/cli/flag_table.h"
#include "server/modules.h"
#include "tests/support/catch.h"
#include "tests/support/engine.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

// Each is one verb on one resource.
using Rights = std::set<std::string>;

std::string right(std::string_view verb, std::string_view group, std::string_view resource,
                  std::string_view name, std::string_view ns) {
  return fmt::format("{} {}.{}/{} in {}", verb, resource, group, name, ns.empty() ? "*" : ns);
}

struct Release {
  Rights granted;
  Environment environment;
};

void add_rule(json::Value rule, const std::string& ns, Rights& rights) {
  auto names = k8s::decode_texts(rule["resourceNames"]);
  names.resize(std::max<std::size_t>(names.size(), 1));
  for (const std::string& verb : k8s::decode_texts(rule["verbs"])) {
    for (const std::string& resource : k8s::decode_texts(rule["resources"])) {
      for (const std::string& name : names) {
        rights.insert(right(verb, rule["apiGroups"].items().at(0).text(), resource, name, ns));
      }
    }
  }
}

Release render(const std::string& values) {
  const TempDir files;
  const std::string manifests = run_command({deploy_tool("helm"), "template", "runner-autoscaler",
                                             source_path("deploy/chart"), "--namespace=home",
                                             "--values", files.write("values.yaml", values)});
  Release release;
  for (const SavedDocument& document : must(parse_documents(manifests, "chart"))) {
    const auto parsed = must(json::Document::parse(document.json));
    const json::Value object = parsed.root();
    // The roles of GitLab's managers are not the service's.
    if (object["metadata"]["name"].text().starts_with("gitlab-runner-operator-executor")) {
      continue;
    }
    for (const json::Value rule : object["rules"].items()) {
      add_rule(rule, object["metadata"]["namespace"].text(), release.granted);
    }
    for (const json::Value container : object["spec"]["template"]["spec"]["containers"].items()) {
      for (const json::Value variable : container["env"].items()) {
        release.environment[variable["name"].text()] = variable["value"].text();
      }
    }
  }
  release.environment.erase("RUNNER_AUTOSCALER_GITHUB_SECRET_DIR");  // It is mounted only in a pod.
  return release;
}

// Making the modules must call nothing.
struct NoNetwork final : http::Transport {
  Task<Result<http::Response>> send(http::Request request, http::CallOptions /*options*/) override {
    FAIL_CHECK("a call to " + request.url);
    co_return Error{"there is no network"};
  }
};

// With these, a release for some namespaces still finds a rival's Lease.
bool finds_a_rival(const k8s::Permission& need, const server::Config& config) {
  const auto& arc_lease = config.scaling.arc_lease;
  return need.resource == k8s::lease_resource || need.resource == k8s::cluster_binding_resource ||
         (need.resource.api_path == k8s::admission_api && arc_lease && arc_lease->ns.empty());
}

Rights needed_under(const Environment& environment) {
  const auto modules = server::module_types();
  const auto flags = must(server::parse_flags(std::vector<std::string>{"runner-autoscaler"},
                                              environment, server::service_flags(modules)));
  server::Config config = must(server::make_config(flags, environment, modules));
  config.scaling.own_namespace = k8s::Namespace("home");
  TestLoop loop;
  auto& client =
      loop.make<k8s::Client>(loop, loop.make<NoNetwork>(), k8s::Config(), k8s::Identity());
  auto& manager = loop.make<scaling::Manager>(loop, client, nullptr, nullptr, config.scaling);
  for (const scaling::ModuleFactory& make : config.modules) {
    manager.add(make(manager));
  }
  loop.advance(1min);
  Rights rights;
  for (const k8s::Permission& need : manager.permissions()) {
    // A release for one namespace does without what belongs to the whole cluster.
    if (!config.scaling.namespaces.is_all() && need.ns.empty() && !finds_a_rival(need, config) &&
        need.need != k8s::Permission::Need::required) {
      continue;
    }
    for (const std::string_view verb : need.verbs) {
      rights.insert(
          right(verb, need.resource.group(), need.resource_name(), need.name.str(), need.ns.str()));
    }
  }
  return rights;
}

Rights without(Rights rights, const Rights& others) {
  std::erase_if(rights, [&](const std::string& each) { return others.contains(each); });
  return rights;
}

TEST_CASE("the chart grants what the modules need, and no more") {
  const std::string controllers =
      GENERATE(as<std::string>(), "webhook", "autoscaler", "runners", "webhook, autoscaler",
               "webhook, runners", "autoscaler, runners", "webhook, autoscaler, runners",
               "scale-sets", "evryfs", "gitlab", "webhook, autoscaler, evryfs",
               "webhook, autoscaler, runners, scale-sets, evryfs, gitlab");
  const std::string others =
      GENERATE(as<std::string>(), "", "dryRun: true", "arcLease: none",
               "watchNamespace: ci\narcLease: arc/manager",
               "watchNamespace: [ci, arc]\narcLease: arc/manager", "watchNamespace: [ci, web]");
  CAPTURE(controllers, others);
  const Release release = render(fmt::format(
      "controllers: [{}]\nflags: {{allow-scope: []}}\nrbac: {{runnerAccounts: true}}\n{}",
      controllers, others));
  const Rights needed = needed_under(release.environment);
  REQUIRE(needed.size() > 5);
  const Rights missing = without(needed, release.granted);
  const Rights spare = without(release.granted, needed);
  CAPTURE(missing, spare);
  CHECK(missing.empty());
  CHECK(spare.empty());
}

TEST_CASE("the rights for runners' accounts are granted only when a value asks for them") {
  const auto granted = [](const std::string& values) {
    return render("controllers: [runners]\nwatchNamespace: ci\n" + values).granted;
  };
  const Rights least = granted("");
  const Rights for_hook{"create serviceaccounts./ in ci",
                        "create roles.rbac.authorization.k8s.io/ in ci",
                        "create rolebindings.rbac.authorization.k8s.io/ in ci",
                        "get runners/status.actions.summerwind.dev/ in ci",
                        "update runners/status.actions.summerwind.dev/ in ci"};
  const std::string hook = "flags: {runner-status-update-hook: true}\n";
  CHECK(without(granted(hook), least) == for_hook);
  CHECK(granted(hook + "rbac: {runnerAccounts: false}") == least);
  CHECK(
      without(granted("rbac: {runnerAccounts: true}"), least).contains("create pods/exec./ in ci"));
}

TEST_CASE("no slip in the chart's values turns a guard off") {
  CHECK_THROWS_WITH(render("controllers: [runners]"),
                    has(std::string(scaling::credentials_not_lent)));
  CHECK_NOTHROW(render("{controllers: [runners], dryRun: true}"));
  CHECK_THROWS_WITH(render("flags: {allowScope: [web=acme]}"),
                    has("flags.allowScope is no flag; write flags.allow-scope"));
  CHECK_THROWS_WITH(render("flags: {allow-scopes: [web=acme]}"),
                    has("flags.allow-scopes is no flag"));
  CHECK_THROWS_WITH(render("watchNamespace: []"), has("watchNamespace"));
  for (const std::string empty : {"[]", "''", "", "['']"}) {
    CHECK(render("flags: {allow-scope: " + empty + '}')
              .environment.at("RUNNER_AUTOSCALER_ALLOW_SCOPE") == "none");
  }
  CHECK(render("flags: {allow-scope: ['*=*', 'web=acme:Web team']}")
            .environment.at("RUNNER_AUTOSCALER_ALLOW_SCOPE") == "*=*,web=acme:Web team");
}

TEST_CASE("the chart knows the program's flags, and no others") {
  const std::string text = file_content(source_path("deploy/chart/templates/_flags.tpl"));
  const auto list = matches_of(R"(knownFlags" -\}\}([^{]*))", text);
  REQUIRE(list.size() == 1);
  std::set<std::string> names;
  for (const Flag& flag : server::service_flags(server::module_types())) {
    names.emplace(flag.name);
  }
  CHECK(matches_of("([a-z0-9-]+)", *list.begin()) == names);
}

}  // namespace
}  // namespace autoscaler::test
