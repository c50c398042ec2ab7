#include "k8s/auth/config.h"

#include "common/files.h"
#include "common/formats/base64.h"
#include "k8s/auth/authenticator.h"
#include "tests/support/catch.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

std::string kubeconfig(const std::string& user,
                       const std::string& cluster = "server: https://a.invalid") {
  return fmt::format(R"(current-context: main
contexts:
  - name: main
    context: {{cluster: c, user: u}}
clusters:
  - name: c
    cluster: {{{}}}
users:
  - name: u
    user: {{{}}}
)",
                     cluster, user);
}

struct ConfigFixture {
  Result<k8s::Config> load(const std::string& text, const std::string& context = "") const {
    return k8s::find_config({.kubeconfig = dir.write("config", text), .context = context});
  }

  TempDir dir;
};

TEST_CASE_METHOD(ConfigFixture, "credentials come from the flag, KUBECONFIG, the pod, then home") {
  dir.write("account/ca.crt", make_certificate().certificate);
  dir.write("account/token", "pod-token\n");
  dir.write(".kube/config", kubeconfig("", "server: https://home.invalid"));
  k8s::ConfigSearch search{
      .kubeconfig = dir.write("flag", kubeconfig("", "server: https://flag.invalid/prefix/")),
      .environment = {{"KUBECONFIG",
                       dir.write("variable", kubeconfig("", "server: https://variable.invalid"))},
                      {"KUBERNETES_SERVICE_HOST", "fd00::1"},
                      {"KUBERNETES_SERVICE_PORT", "6443"},
                      {"HOME", dir.path()}},
      .service_account_folder = dir / "account"};
  CHECK(must(find_config(search)).server == "https://flag.invalid/prefix");
  search.kubeconfig.clear();
  CHECK(must(find_config(search)).server == "https://variable.invalid");
  search.environment.erase("KUBECONFIG");
  const auto pod = must(find_config(search));
  CHECK(pod.server == "https://[fd00::1]:6443");
  CHECK_FALSE(pod.connection.trust_system_authorities);
  CHECK(must(load_identity(pod)).authorization.reveal() == "Bearer pod-token");
  search.environment.erase("KUBERNETES_SERVICE_HOST");
  CHECK(must(find_config(search)).server == "https://home.invalid");
  search.environment["HOME"] = dir / "nowhere";
  CHECK_THAT(error_of(find_config(search)), has("pass --kubeconfig"));
}

TEST_CASE_METHOD(ConfigFixture, "several kubeconfigs merge, and the first to define a name wins") {
  const auto first = dir.write("a/config", "users: [{name: u, user: {tokenFile: token}}]");
  const auto second = dir.write("b/config", kubeconfig("token: second"));
  const auto config = must(k8s::find_config(
      {.environment = {{"KUBECONFIG", fmt::format("{}:{}::{}", first, dir / "absent", second)}}}));
  CHECK(config.token_file == dir / "a/token");
  CHECK(config.server == "https://a.invalid");
}

TEST_CASE_METHOD(ConfigFixture, "a kubeconfig is read as people save it") {
  const std::string windows = "\xEF\xBB\xBF# ours\r\n---\r\n" + join(split(R"(current-context: main
      contexts: [{name: main, context: {cluster: c, user: u}}]
      base: &base {server: "https://a.invalid"}
      clusters: [{name: c, cluster: {<<: *base, insecure-skip-tls-verify: true}}]
      users: [{name: u, user: {token: "t "}}])",
                                                                           '\n'),
                                                                     "\r\n");
  const std::string as_json = R"({"current-context":"main","preferences":null,
      "contexts":[{"name":"main","context":{"cluster":"c","user":"u"}}],
      "clusters":[{"name":"c","cluster":{"server":"https://a.invalid","insecure-skip-tls-verify":true}}],
      "users":[{"name":"u","user":{"token":"t"}}]})";
  for (const std::string& text : {windows, as_json}) {
    const auto config = must(load(text));
    CHECK(config.server == "https://a.invalid");
    CHECK_FALSE(config.connection.verify_server);
    CHECK(config.authorization.reveal() == "Bearer t");
  }
}

TEST_CASE_METHOD(ConfigFixture, "a bad kubeconfig is refused with its cause") {
  CHECK_THAT(error_of(load("a: b\n c: [")), has("line 2"));
  CHECK_THAT(error_of(load("")), has("no current-context"));
  CHECK_THAT(error_of(load("just text")), has("no current-context"));
  CHECK_THAT(error_of(load(kubeconfig(""), "prod")),
             has("no context named \"prod\"; it has: main"));
  CHECK_THAT(error_of(load(kubeconfig("", "server: 7"))), has("server: not a URL"));
  CHECK_THAT(error_of(load(kubeconfig("auth-provider: {name: gcp}"))), has("exec plugin"));
  CHECK_THAT(error_of(load(kubeconfig("client-key-data: '!'"))),
             has("client-key-data is not base64"));
  CHECK_THAT(
      error_of(load(kubeconfig("", "server: https://a.invalid, certificate-authority: absent"))),
      has("No such file"));
  const auto half = must(load(
      kubeconfig("client-certificate-data: " + encode_base64(make_certificate().certificate))));
  CHECK_THAT(error_of(load_identity(half)), has("the client key"));
}

TEST_CASE_METHOD(ConfigFixture,
                 "a token file is read again, and a broken one keeps the old token") {
  TestLoop loop(TestLoop::Time::flowing);
  dir.write("token", "first");
  const auto config = must(load(kubeconfig("tokenFile: token")));
  auto& authenticator = loop.make<k8s::Authenticator>(loop, config, must(load_identity(config)));
  const auto token = [&] {
    return must(loop.run(authenticator.identity())).authorization.reveal();
  };

  dir.write("token", "second\r\n");
  CHECK(token() == "Bearer first");
  loop.advance(1min);
  CHECK(loop.eventually([&] { return token() == "Bearer second"; }));

  dir.write("token", "");
  loop.advance(2s);
  CHECK_THAT(error_of(loop.run(authenticator.reload())), has("empty"));
  CHECK(token() == "Bearer second");
}

TEST_CASE_METHOD(ConfigFixture, "an exec plugin runs again only when its token runs out") {
  TestLoop loop(TestLoop::Time::flowing);
  dir.write_script("plugin", fmt::format(R"sh(echo "$KUBERNETES_EXEC_INFO" >> {0}
      echo '{{"status":{{"token":"'"$1-$WHO-$(wc -l < {0})"'","expirationTimestamp":"{1}"}}}}')sh",
                                         dir / "runs", format_timestamp(loop.timestamp() + 15min)));
  const auto config = must(load(kubeconfig(R"(exec: {apiVersion: client.authentication.k8s.io/v1,
      command: ./plugin, args: [arg], env: [{name: WHO, value: me}], provideClusterInfo: true})")));
  auto& authenticator = loop.make<k8s::Authenticator>(loop, config, must(load_identity(config)));
  const auto token = [&] {
    return must(loop.run(authenticator.identity())).authorization.reveal();
  };

  loop.advance(10min);
  CHECK(token() == "Bearer arg-me-1");
  CHECK_THAT(file_content(dir / "runs"), has(R"("server":"https://a.invalid")"));
  loop.advance(5min);
  CHECK(token() == "Bearer arg-me-2");
}

TEST_CASE_METHOD(ConfigFixture, "a failing exec plugin is named, with its hint") {
  const auto with = [&](const std::string& fields) {
    return error_of(
        load_identity(must(load(kubeconfig("exec: {apiVersion: v1, " + fields + "}")))));
  };
  CHECK_THAT(with("command: absent-plugin, installHint: Install it"),
             has("absent-plugin") && has("Install it"));
  CHECK_THAT(with("command: echo, args: [hunter2]"), has("no ExecCredential") && !has("hunter2"));
}

TEST_CASE_METHOD(ConfigFixture, "a kubeconfig in UTF-16 is read") {
  std::string wide = "\xFF\xFE";
  for (const char c : kubeconfig("token: t")) {
    wide += {c, '\0'};
  }
  CHECK(must(load(wide)).authorization.reveal() == "Bearer t");
}

TEST_CASE_METHOD(ConfigFixture, "a server without TLS gets no credentials") {
  const auto config =
      must(load(kubeconfig("token: t, tokenFile: f, as: me, exec: {apiVersion: v1, command: x}",
                           "server: http://a.invalid")));
  CHECK(must(load_identity(config)).authorization.empty());
  CHECK(config.impersonation == http::Headers{{"Impersonate-User", "me"}});
}

TEST_CASE_METHOD(ConfigFixture, "a user's extras are impersonated too") {
  CHECK(
      must(load(kubeconfig("as: me, as-user-extra: {acme.example/team: [a, b]}"))).impersonation ==
      http::Headers{{"Impersonate-User", "me"},
                    {"Impersonate-Extra-acme.example%2Fteam", "a"},
                    {"Impersonate-Extra-acme.example%2Fteam", "b"}});
}

TEST_CASE_METHOD(ConfigFixture, "an exec plugin gets its cluster's extension") {
  const auto config = must(load(kubeconfig(
      "exec: {apiVersion: v1, command: x, provideClusterInfo: true}",
      R"(server: https://a.invalid, tls-server-name: api, extensions: [{name: other, extension: 1},
         {name: client.authentication.k8s.io/exec, extension: {audience: "7", tries: 2}}])")));
  CHECK_THAT(config.exec->environment.at("KUBERNETES_EXEC_INFO"),
             has(R"("tls-server-name":"api","config":{"audience":"7","tries":2}})"));
}

TEST_CASE_METHOD(ConfigFixture, "a plugin that is still running does not hold up a shutdown") {
  dir.write_script("plugin", fmt::format("touch {}; exec sleep 60", dir / "began"));
  const auto config = must(load(kubeconfig("exec: {apiVersion: v1, command: ./plugin}")));
  const auto began = std::chrono::steady_clock::now();
  {
    TestLoop loop(TestLoop::Time::flowing);
    loop.start(loop.make<k8s::Authenticator>(loop, config, k8s::Identity()).reload());
    REQUIRE(loop.eventually([&] { return file_exists(dir / "began"); }));
  }
  CHECK(std::chrono::steady_clock::now() - began < 30s);
}

}  // namespace
}  // namespace autoscaler::test
