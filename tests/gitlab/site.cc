#include "tests/gitlab/site.h"

#include "common/formats/base64.h"
#include "k8s/codec.h"
#include "server/http/listener.h"
#include "server/http/tls_context.h"

namespace autoscaler::test {
namespace {

std::string list_of(const std::map<std::string, std::string>& entries) {
  Names items;
  for (const auto& [name, members] : entries) {
    items.push_back(fmt::format(R"({{"name":"{}",{}}})", name, members));
  }
  return R"("entries":[)" + join(items, ",") + ']';
}

const std::string running =
    R"({"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}})";

}  // namespace

GitLabSite::GitLabSite() {
  static const Child controllers = [] {
    install_crds(LocalCluster::instance(), "gitlab", "gitlab-crds");
    return start_controllers("deployment,garbagecollector,namespace,replicaset,resourcequota");
  }();
  static const Certificate tls = make_certificate();
  auto& listener = loop.make<server::Listener>(loop, server::Limits(),
                                               std::bind_front(&FakeGitLab::handle, &gitlab));
  listener.set_tls(*server::make_tls_context(tls.certificate, tls.key));
  url = fmt::format("https://{}/gitlab/", listener.listen({"127.0.0.1"})->str());
  certificate = tls.certificate;
  never_logged.insert("SECRET");
  install_roles("controllers={gitlab}");
  set_secret("gitlab", {{"creator", std::string(FakeGitLab::creator) + "\r\n"},
                        {"maintainer", FakeGitLab::maintainer},
                        {"ca.crt", certificate}});
}

GitLabSite::~GitLabSite() {
  gitlab.holds_creations = false;
  std::string shown;
  CHECK_NOTHROW(shown = field("events,runners.gitlab.k8s.alekc.dev,multirunners",
                              ".items[*]['message','status']"));
  CHECK_THAT(shown, !has("SECRET"));
}

ServiceProcess::Options GitLabSite::options(const Names& flags) const {
  ServiceProcess::Options made{.flags = {signed_in_here(), "--controllers=gitlab",
                                         "--sync-period=1s", "--gitlab-reload-time=2s"}};
  made.flags.insert(made.flags.end(), flags.begin(), flags.end());
  return made;
}

ServiceProcess& GitLabSite::serve(const Names& flags) {
  ServiceProcess& replica = start(options(flags));
  replica.await_log("managing GitLab's pools");
  return replica;
}

std::string GitLabSite::managed(const std::string& more_options, const std::string& key) {
  return fmt::format(
      R"("authentication":{{"access_token":{{"secret_key_ref":{{"name":"gitlab","key":"{}"}}}},"create_options":{{"runner_type":"group_type","group_id":4{}{}}}}})",
      key, more_options.empty() ? "" : ",", more_options);
}

void GitLabSite::add(const std::string& kind, const std::string& name, const std::string& spec,
                     const std::string& annotations) {
  const std::string usual = fmt::format(
      R"({{"apiVersion":"gitlab.k8s.alekc.dev/v1beta2","kind":"{}","metadata":{{"name":"{}","annotations":{{{}}}}},
      "spec":{{"gitlab_instance_url":"{}","caCertificate":{{"secretKeyRef":{{"name":"gitlab"}}}}}}}})",
      kind, name, annotations, url);
  ns.call("POST",
          fmt::format("/apis/gitlab.k8s.alekc.dev/v1beta2/namespaces/{}/{}s?fieldValidation=Strict",
                      ns.name().str(), to_lower(kind)),
          json::merge(usual, R"({"spec":{)" + spec + "}}"));
}

void GitLabSite::add_runner(const std::string& spec, const std::string& annotations,
                            const std::string& name) {
  add("Runner", name, spec, annotations);
}

void GitLabSite::add_multi_runner(const std::map<std::string, std::string>& entries,
                                  const std::string& spec, const std::string& annotations) {
  add("MultiRunner", "ci", list_of(entries) + (spec.empty() ? "" : ',' + spec), annotations);
}

void GitLabSite::edit(const std::string& spec, const std::string& pool) {
  ns.kubectl({"patch", pool, "--type=merge", R"(--patch={"spec":{)" + spec + "}}"});
}

void GitLabSite::set_entries(const std::map<std::string, std::string>& entries) {
  edit(list_of(entries), multi_runner);
}

void GitLabSite::set_secret(const std::string& name,
                            const std::map<std::string, std::string>& data) {
  json::Object encoded;
  for (const auto& [key, value] : data) {
    encoded[key] = encode_base64(value);
  }
  apply(json::Text(json::Object{{"apiVersion", "v1"},
                                {"kind", "Secret"},
                                {"metadata", json::Object{{"name", name}}},
                                {"data", encoded}})
            .str());
}

std::string GitLabSite::stored(const std::string& key, const std::string& child) {
  const auto reply =
      must(loop.run(ns.send("GET", k8s::secret_resource.object_path(ns.key(child)))));
  return k8s::decode_secret(must(json::Document::parse(reply.body)).root())[key].reveal();
}

std::string GitLabSite::await_config(const std::string& text, const std::string& child) {
  CAPTURE(text);
  await([&] { return stored("config.toml", child).find(text) != std::string::npos; });
  return stored("config.toml", child);
}

void GitLabSite::await_ready(const std::string& pool) {
  const std::string wanted = field(pool, ".metadata.generation") + "true";
  const std::string status =
      await_field(pool, ".status.observed_generation}{.status.ready", wanted);
  INFO(service().child().output());
  REQUIRE(status == wanted);
}

std::string GitLabSite::await_failure(const std::string& reason, const std::string& pool) {
  const std::string status =
      await_field(pool, ".status.ready}{.status.conditions[0].reason", "false" + reason);
  INFO(service().child().output());
  REQUIRE(status == "false" + reason);
  return field(pool, ".status.error");
}

std::string GitLabSite::start_manager() {
  std::string name;
  await([&] {
    loop.eventually([] { return false; }, 50ms);
    name = ns.kubectl({"get", "pods", "--selector=deployment", "--field-selector=spec.nodeName=",
                       "--output=jsonpath={.items[*].metadata.name}"});
    return split(name, ' ').size() == 1;
  });
  const std::string path = k8s::pod_resource.object_path(ns.key(name));
  ns.call("POST", path + "/binding",
          R"({"metadata":{"name":")" + name + R"("},"target":{"name":"stand-in"}})");
  ns.call("PATCH", path + "/status", running);
  return name;
}

std::string GitLabSite::start_job(const std::string& entry, std::int64_t id, TestNamespace* where) {
  TestNamespace& in = where != nullptr ? *where : ns;
  const std::string name = fmt::format("runner-{}-project-1-concurrent-{}-x7k2p",
                                       gitlab.runners.at(id).token.substr(5, 9), ++jobs_);
  // Before version 17, a job's pod did not name its entry.
  in.call(
      "POST", k8s::pod_resource.collection_path(in.name()),
      fmt::format(
          R"({{"metadata":{{"name":"{}","labels":{{"{}":"{}"}},"annotations":{{"job.runner.gitlab.com/id":"{}"}}}},"spec":{{"containers":[{{"name":"build","image":"i"}}]}}}})",
          name, entry.empty() ? "pod" : "manager.runner.gitlab.com/name", entry, jobs_));
  in.call("PATCH", k8s::pod_resource.object_path(in.key(name)) + "/status", running);
  return name;
}

void GitLabSite::end_pod(const std::string& name, TestNamespace* where) {
  TestNamespace& in = where != nullptr ? *where : ns;
  in.call("DELETE", k8s::pod_resource.object_path(in.key(name)), R"({"gracePeriodSeconds":0})");
}

void GitLabSite::await_verifications(int count) {
  const auto wanted = gitlab.count("POST runners/verify") + count;
  await([&] { return gitlab.count("POST runners/verify") >= wanted; });
}

}  // namespace autoscaler::test
