#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {

SetFleet::SetFleet() : Fleet(scale_set::label::runner) {
  actions.on_event = [](const JobPayload&) {};
  github.accepted_authorizations = {"Bearer PERSONALTOKEN"};
  github.organizations["acme"].groups.push_back({.name = "Builders"});
  github_url = settings().environment.at("GITHUB_ENTERPRISE_URL");
  never_logged.insert({"JITCONFIG", "PERSONALTOKEN", "ADMINTOKEN", "QUEUETOKEN"});
  install_roles("controllers={scale-sets}");
  const json::Object authority{{"ca.crt", file_content(files / "github.crt")}};
  ns.call(
      "POST", k8s::config_map_resource.collection_path(ns.name()),
      json::Text(json::Object{{"metadata", json::Object{{"name", "github"}}}, {"data", authority}})
          .str());
  ns.call("POST", k8s::secret_resource.collection_path(ns.name()),
          R"({"metadata":{"name":"github"},"stringData":{"github_token":"PERSONALTOKEN\r\n"}})");
}

SetFleet::~SetFleet() {
  CHECK(actions.killed.size() == expected_kills);
}

ServiceProcess::Options SetFleet::options(const Names& flags, const std::string& account) const {
  ServiceProcess::Options made{
      .flags = {signed_in_here(account), "--controllers=scale-sets", "--sync-period=1s"}};
  made.flags.insert(made.flags.end(), flags.begin(), flags.end());
  return made;
}

ServiceProcess& SetFleet::serve(const Names& flags) {
  ServiceProcess& replica = start(options(flags));
  if (std::ranges::count(flags, "--enable-leader-election") == 0) {
    replica.await_log("managing scale sets");
  }
  return replica;
}

void SetFleet::add_set(const std::string& spec, const std::string& name) {
  const std::string usual = fmt::format(
      R"({{"apiVersion":"actions.github.com/v1alpha1","kind":"AutoscalingRunnerSet",
      "metadata":{{"name":"{}"}},"spec":{{"githubConfigUrl":"{}/acme","githubConfigSecret":"github",
      "githubServerTLS":{{"certificateFrom":{{"configMapKeyRef":{{"name":"github","key":"ca.crt"}}}}}},
      "template":{{"spec":{{"containers":[{{"name":"runner","image":"runner:1"}}]}}}}}}}})",
      name, github_url);
  ns.call("POST", scale_set::set_resource.collection_path(ns.name()),
          json::merge(usual, R"({"spec":{)" + spec + "}}"));
}

void SetFleet::edit_set(const std::string& spec, const std::string& name) {
  ns.patch(scale_set::set_resource, name, R"({"spec":{)" + spec + "}}");
}

void SetFleet::set_runner_image(const std::string& image) {
  edit_set(R"("template":{"spec":{"containers":[{"name":"runner","image":")" + image + "\"}]}}");
}

FakeScaleSets::Set& SetFleet::await_session(const std::string& name) {
  await([&] {
    const FakeScaleSets::Set* set = sets.find(name);
    return set != nullptr && !set->session.empty() && set->news;
  });
  return *sets.find(name);
}

std::string SetFleet::run(std::int64_t job, const std::string& label) {
  actions.queue({.id = job, .labels = {label}});
  await([&] { return !actions.runner_of(job).empty(); });
  return actions.runner_of(job);
}

std::string SetFleet::remains() {
  loop.eventually([this] { return kubelet.pods().empty() && actions.registrations() == 0; });
  std::string left;
  loop.eventually([&] {
    left = ns.kubectl({"get", "--output=name", "pods,ephemeralrunners,secrets",
                       "--selector=app.kubernetes.io/component=runner"});
    return left.empty();
  });
  for (const auto& [scope, listed] : github.runners) {
    for (const FakeGitHub::Runner& runner : listed) {
      left += fmt::format("{}/{}\n", scope, runner.name);
    }
  }
  UNSCOPED_INFO(left << service().child().output());
  return left;
}

}  // namespace autoscaler::test
