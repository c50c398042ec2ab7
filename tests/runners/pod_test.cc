#include "runners/summerwind/render/pod.h"

#include "common/formats/documents.h"
#include "runners/lifecycle/content.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/just_in_time.h"
#include "runners/summerwind/render/manifests.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace summerwind;
using Names = std::vector<std::string>;

const PodDefaults stock{
    .runner_image = "runner:stock", .docker_image = "docker:dind", .docker_gid = "1001"};

// `spec` is the members of a YAML flow mapping. `registration` is the value of that annotation.
Workload pool_of(const std::string& spec, Kind kind = kinds::deployment,
                 const char* registration = nullptr) {
  const std::string metadata = registration == nullptr
                                   ? ""
                                   : fmt::format("metadata: {{annotations: {{{}: '{}'}}}}\n",
                                                 annotation::registration, registration);
  const std::string members = "{organization: acme, " + spec + '}';
  const auto documents = must(parse_documents(
      metadata +
          "spec: " + (kind == kinds::deployment ? "{template: {spec: " + members + "}}" : members),
      "test"));
  return decode_workload(must(json::Document::parse(documents.at(0).json)).root(), kind, {});
}

class Rendered {
 public:
  explicit Rendered(const std::string& spec, const PodDefaults& defaults = stock,
                    Kind kind = kinds::deployment, const char* registration = nullptr)
      : rendering(
            render_pod(pool_of(spec, kind, registration).source,
                       {key_named("ci-1"),
                        {kind == kinds::deployment ? kinds::runner : kind, k8s::ObjectName("ci")},
                        "https://github.com/"},
                       defaults)),
        document_(rendering.pod.parsed()) {}

  json::Value spec() const { return document_.root()["spec"]; }
  json::Value metadata() const { return document_.root()["metadata"]; }
  json::Value container(const std::string& name = "runner") const {
    return named(spec()["containers"], name);
  }
  std::string volume(const std::string& name) const { return text(named(spec()["volumes"], name)); }

  // As the container gets it.
  std::optional<std::string> variable(const std::string& name,
                                      const std::string& of = "runner") const {
    const json::Value found = named(container(of)["env"], name);
    return found.present() ? std::optional(found["value"].text()) : std::nullopt;
  }

  static std::string text(json::Value value) { return json::Text(value).str(); }
  static Names names(json::Value list) {
    Names all;
    std::ranges::transform(list.items(), std::back_inserter(all),
                           [](json::Value item) { return item["name"].text(); });
    return all;
  }
  static json::Value named(json::Value list, const std::string& name) {
    json::Value last;
    for (const json::Value item : list.items()) {
      last = item["name"].string() == name ? item : last;
    }
    return last;
  }

  Rendering rendering;

 private:
  json::Document document_;
};

TEST_CASE("a pod has every variable that the image's start-up scripts read") {
  const Rendered pod(
      "labels: [a, b], group: web, workDir: /w, ephemeral: false, env: [{name: RUNNER_GROUP, "
      "value: x}, {name: OWN, value: v}]");
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{"RUNNER_NAME", "ci-1"},
                                          {"RUNNER_ORG", "acme"},
                                          {"RUNNER_REPO", ""},
                                          {"RUNNER_ENTERPRISE", ""},
                                          {"RUNNER_LABELS", "a,b"},
                                          {"RUNNER_GROUP", "web"},
                                          {"RUNNER_WORKDIR", "/w"},
                                          {"RUNNER_EPHEMERAL", "false"},
                                          {"GITHUB_URL", "https://github.com/"},
                                          {"DOCKER_ENABLED", "true"},
                                          {"DOCKERD_IN_RUNNER", "false"},
                                          {"DOCKER_HOST", "unix:///run/docker.sock"},
                                          {"RUNNER_STATUS_UPDATE_HOOK", "false"},
                                          {"OWN", "v"}}) {
    CAPTURE(name);
    CHECK(pod.variable(name) == value);
  }
  CHECK_THAT(Rendered::text(Rendered::named(pod.container()["env"], "RUNNER_TOKEN")),
             has(R"("secretKeyRef":{"key":"token","name":"ci-1-registration"})"));
  CHECK_THAT(Rendered::text(pod.container()["volumeMounts"]),
             has(R"({"mountPath":"/runner","name":"runner"})") &&
                 has(R"({"mountPath":"/w","name":"work"})"));
  CHECK(pod.spec()["restartPolicy"].text() == "Never");
  CHECK(pod.container()["image"].text() == "runner:stock");
}

TEST_CASE("a user's own name and token are kept, and then no token is fetched") {
  const Rendered pod("env: [{name: RUNNER_NAME, value: mine}, {name: RUNNER_TOKEN, value: t}]");
  CHECK(pod.variable("RUNNER_NAME") == "mine");
  CHECK(pod.variable("RUNNER_TOKEN") == "t");
  CHECK_FALSE(pod.rendering.needs_token);
}

TEST_CASE("the Docker sidecar shares the runner's volumes, and takes its settings") {
  PodDefaults defaults = stock;
  defaults.docker_registry_mirror = "https://mirror.example.com";
  const Rendered pod(
      R"(dockerMTU: 1400, dockerEnv: [{name: A, value: b}], dockerVarRunVolumeSizeLimit: 2M,
      dockerdContainerResources: {limits: {cpu: 2}}, dockerVolumeMounts: [{name: cache, mountPath: /c}])",
      defaults);
  const json::Value docker = pod.container("docker");
  CHECK(
      Rendered::text(docker["args"]) ==
      R"x(["dockerd","--host=unix:///run/docker.sock","--group=$(DOCKER_GROUP_GID)","--mtu","1400","--registry-mirror=https://mirror.example.com"])x");
  CHECK(docker["securityContext"]["privileged"].boolean() == true);
  CHECK(docker["resources"]["limits"]["cpu"].integer() == 2);
  CHECK(docker["lifecycle"]["preStop"].present());
  CHECK(Rendered::names(docker["volumeMounts"]) == Names{"cache", "runner", "work", "var-run"});
  CHECK(pod.variable("A", "docker") == "b");
  CHECK_THAT(pod.volume("var-run"), has(R"("medium":"Memory","sizeLimit":"2M")"));
  CHECK(Rendered("securityContext: {seLinuxOptions: {level: s0}}")
            .container("docker")["securityContext"]["privileged"]
            .boolean() == false);
}

TEST_CASE("the group of Docker's socket follows the runner's image") {
  PodDefaults defaults = stock;
  defaults.docker_gid = "7";
  for (const auto& [image, gid] : std::map<std::string, std::string>{
           {"r-20.04", "1001"}, {"r-22.04", "121"}, {"r-24.04", "121"}, {"r", "7"}}) {
    CHECK(Rendered("image: " + image, defaults).variable("DOCKER_GROUP_GID", "docker") == gid);
  }
}

TEST_CASE("Docker can run within the runner, or not at all") {
  const Rendered within(
      "dockerdWithinRunnerContainer: true, dockerMTU: 1400, dockerRegistryMirror: m");
  CHECK(Rendered::names(within.spec()["containers"]) == Names{"runner"});
  CHECK(within.container()["securityContext"]["privileged"].boolean() == true);
  CHECK(within.variable("DOCKERD_IN_RUNNER") == "true");
  CHECK(within.variable("MTU") == "1400");
  CHECK(within.variable("DOCKER_REGISTRY_MIRROR") == "m");

  const Rendered none("dockerEnabled: false, volumeSizeLimit: 0");
  CHECK(none.variable("DOCKER_ENABLED") == "false");
  CHECK_THAT(none.rendering.pod.str(), !has("privileged") && !has("volumes"));
}

TEST_CASE(
    "containerMode kubernetes gives hooks, a work volume and, unless one is named, an account") {
  const std::string mode =
      "containerMode: kubernetes, workVolumeClaimTemplate: {accessModes: [ReadWriteMany]}";
  const Rendered pod(mode);
  CHECK(Rendered::names(pod.spec()["containers"]) == Names{"runner"});
  CHECK(pod.variable("ACTIONS_RUNNER_CONTAINER_HOOKS") == "/runner/k8s/index.js");
  CHECK(pod.variable("ACTIONS_RUNNER_REQUIRE_SAME_NODE") == "false");
  CHECK_THAT(pod.volume("work"), has("volumeClaimTemplate"));
  CHECK(pod.metadata()["finalizers"].items().size() == 2);
  CHECK(pod.spec()["serviceAccountName"].text() == "ci-1");
  CHECK(pod.rendering.companions.size() == 3);
  CHECK(Rendered(mode + ", serviceAccountName: own").rendering.companions.empty());
}

TEST_CASE("a template's other fields pass through, known or not") {
  PodDefaults defaults = stock;
  defaults.image_pull_secrets = {"pull"};
  const Rendered pod(
      R"(nodeSelector: {a: b}, fieldOfTomorrow: {ratio: 0.25}, initContainers: [{name: init}],
      sidecarContainers: [{name: side, image: s}], containers: [{name: runner, tty: true}], imagePullPolicy: Never,
      resources: {limits: {cpu: 1}}, envFrom: [{secretRef: {name: s}}], volumeSizeLimit: 4Gi, volumeStorageMedium: Memory,
      volumes: [{name: work, hostPath: {path: /w}}])",
      defaults);
  CHECK(Rendered::text(pod.spec()["fieldOfTomorrow"]) == R"({"ratio":0.25})");
  CHECK(pod.spec()["nodeSelector"]["a"].text() == "b");
  CHECK(Rendered::names(pod.spec()["containers"]) == Names{"runner", "docker", "side"});
  CHECK(Rendered::names(pod.spec()["imagePullSecrets"]) == Names{"pull"});
  CHECK_THAT(Rendered::text(pod.container()), has(R"("tty":true)") &&
                                                  has(R"("imagePullPolicy":"Never")") &&
                                                  has("envFrom") && has(R"("cpu":1)"));
  CHECK_THAT(pod.volume("runner"), has(R"("medium":"Memory","sizeLimit":"4Gi")"));
  CHECK_THAT(pod.volume("work"), has("hostPath") && !has("emptyDir"));
  CHECK_FALSE(pod.spec()["organization"].present());
}

TEST_CASE("a RunnerSet's pod gets one claim for each template") {
  const Rendered pod(
      "template: {spec: {nodeName: node}}, volumeClaimTemplates: [{metadata: {name: cache}, spec: "
      "{storageClassName: x}}]",
      stock, kinds::runner_set);
  CHECK(pod.spec()["nodeName"].text() == "node");
  CHECK(pod.metadata()["labels"]["runnerset-name"].text() == "ci");
  CHECK_THAT(pod.volume("cache"), has(R"("claimName":"cache-ci-1")"));
  REQUIRE(pod.rendering.companions.size() == 1);
  CHECK_THAT(pod.rendering.companions[0].object.str(), has(R"("storageClassName":"x")"));
}

TEST_CASE("a mount of the user's replaces ours only at the same path, in the sidecar too") {
  const Rendered pod(R"(workDir: /build, volumeMounts: [{name: cache, mountPath: /build/},
      {name: runner, mountPath: /tools, subPath: tools}, {name: var-run, mountPath: /var/run}])");
  CHECK(Rendered::names(pod.container()["volumeMounts"]) ==
        Names{"cache", "runner", "var-run", "runner"});
  CHECK(Rendered::named(pod.container()["volumeMounts"], "runner")["mountPath"].text() ==
        "/runner");
  CHECK(Rendered::names(pod.container("docker")["volumeMounts"]) ==
        Names{"runner", "cache", "var-run"});
}

TEST_CASE("a RunnerSet's pod has the host names that a StatefulSet gives") {
  const Rendered pod("serviceName: builders", stock, kinds::runner_set);
  CHECK(pod.spec()["hostname"].text() == "ci-1");
  CHECK(pod.spec()["subdomain"].text() == "builders");
  CHECK_FALSE(Rendered("serviceName: ''", stock, kinds::runner_set).spec()["subdomain"].present());
}

TEST_CASE("it takes an explicit Retain to keep a RunnerSet's claims") {
  const auto& [policy, scaled, deleted] = GENERATE(
      table<std::string, bool, bool>({{"", false, false},
                                      {"whenScaled: Delete", false, false},
                                      {"whenDeleted: Retain", true, true},
                                      {"whenDeleted: Retain, whenScaled: Delete", false, true},
                                      {"whenDeleted: Delete, whenScaled: Retain", true, false}}));
  const Retention retention =
      pool_of("persistentVolumeClaimRetentionPolicy: {" + policy + '}', kinds::runner_set)
          .source.retention;
  CHECK(retention.when_scaled == scaled);
  CHECK(retention.when_deleted == deleted);
}

TEST_CASE("a template from which no pod can be made says why") {
  for (const auto& [spec, fault] : std::map<std::string, std::string>{
           {"repository: a/b", "one of"},
           {"volumeSizeLimit: 0Gi", "sidecar needs"},
           {"env: {A: b}", "env must be a list"},
           {"dockerEnabled: maybe", "true or false"},
           {"containerMode: kubernetes", "workVolumeClaimTemplate"},
           {"containerMode: kubernetes, workVolumeClaimTemplate: {accessModes: [ReadWriteOnce]}, "
            "volumes: [{name: work}]",
            "`work`"}}) {
    CHECK_THAT(pool_of(spec).source.fault, has(fault));
  }
}

TEST_CASE("templates are compared by content, however they are written") {
  const auto hash = [](const std::string& spec) { return pool_of(spec).source.hash.str(); };
  CHECK(
      hash("resources: {limits: {cpu: 0.5, memory: 1024Mi}}") ==
      hash(
          R"(image: "", dockerdContainerResources: {}, resources: {limits: {memory: 1Gi, cpu: 500m}})"));
  CHECK(hash("volumeMounts: [{name: a, readOnly: false}]") == hash("volumeMounts: [{name: a}]"));
  CHECK(hash("ephemeral: false") != hash(""));
  CHECK(hash(R"(nodeSelector: {ci: ""})") != hash(""));
  CHECK(hash("affinity: {x: {namespaceSelector: {}}}") != hash(""));
  CHECK(hash("labels: [a, b]") != hash("labels: [a]"));
  // Live pods carry it, so a release that changed it would restart every RunnerSet's runners.
  CHECK(hash("labels: [ci], resources: {limits: {cpu: 500m}}") == "grrflkls2p");
}

TEST_CASE("odd objects cost little, and reach nothing that is not theirs") {
  CHECK_THAT(pool_of("x: " + std::string(300'000, 'x')).source.fault, has("larger than"));
  const auto deep = must(json::Document::parse(R"({")" + std::string(50'000, 'k') + R"(":[1]})"));
  CHECK(content_of(deep.root(), runners::Lists::by_position).begin()->size() < 250);

  const auto pod =
      must(json::Document::parse(fmt::format(R"x({{"spec":{{"containers":[{{"name":"runner","env":[
      {{"name":"A","value":"{}"}},{{"name":"RUNNER_NAME","value":"$(A)"}}]}}]}}}})x",
                                             std::string(1'000, 'a'))));
  CHECK(decode_pod(pod.root()).runner_name.empty());
  const auto claim = must(
      json::Document::parse(R"({"spec":{"volumeName":"anothers"},"status":{"phase":"Pending"}})"));
  CHECK(decode_volume_claim(claim.root()).volume.empty());
}

TEST_CASE("a runner's name fits a host name, and differs between clusters") {
  Workload pool = pool_of("", kinds::runner_set);
  pool.key = key_named(std::string(200, 'x'));
  const k8s::ObjectName here = child_name(pool, "seed");
  CHECK(here.str().size() == 63);
  pool.uid = k8s::Uid("another");
  CHECK(child_name(pool, "seed") != here);
}

TEST_CASE("a user's DOCKER_HOST wins, and an empty name or token is filled in") {
  const Rendered pod(
      "env: [{name: RUNNER_NAME}, {name: RUNNER_TOKEN, value: ''}, {name: DOCKER_HOST, value: "
      "'tcp://far:2375'}]");
  CHECK(pod.variable("DOCKER_HOST") == "tcp://far:2375");
  CHECK(pod.variable("RUNNER_NAME") == "ci-1");
  CHECK(Rendered::names(pod.container()["env"]).front() == "RUNNER_NAME");
  CHECK_THAT(Rendered::text(pod.container()["env"]), has("secretKeyRef"));
  CHECK(pod.rendering.needs_token);
}

TEST_CASE("RUNNER_FEATURE_FLAG_ONCE makes a runner persistent") {
  const std::string env = "env: [{name: RUNNER_FEATURE_FLAG_ONCE, value: 'true'}]";
  CHECK_FALSE(pool_of(env).source.ephemeral);
  CHECK_FALSE(
      pool_of("template: {spec: {containers: [{name: runner, " + env + "}]}}", kinds::runner_set)
          .source.ephemeral);
  CHECK_FALSE(decode_pod(Rendered(env).rendering.pod.parsed().root()).ephemeral);
  CHECK(decode_pod(Rendered("env: []").rendering.pod.parsed().root()).ephemeral);
}

TEST_CASE("the Docker settings that ARC ignored are known") {
  const std::string settings = "dockerEnv: [{name: A}], dockerdContainerResources: {}";
  const auto ignored = [](const std::string& spec) {
    return settings_that_arc_ignores(pool_of(spec).source);
  };
  CHECK(ignored(settings + ", containers: [{name: runner}]") == Names{"dockerEnv"});
  CHECK(ignored(settings + ", containers: [{name: runner}, {name: docker}]").empty());
  CHECK(ignored(settings).empty());
}

Template jit_template(const std::string& spec, const char* value = "jit") {
  return pool_of(spec, kinds::deployment, value).source;
}

Rendered jit_pod(const std::string& spec, const char* default_image = stock_runner_image) {
  PodDefaults defaults = stock;
  defaults.runner_image = default_image;
  defaults.status_update_hook = true;
  return Rendered(spec, defaults, kinds::deployment, "jit");
}

TEST_CASE("the way of registering is part of a template, however it is spelt", "[jit]") {
  CHECK(jit_template("", " JIT ").registers == Registers::just_in_time);
  CHECK(jit_template("", " JIT ").hash == jit_template("").hash);
  CHECK(jit_template("").hash != pool_of("").source.hash);
  const json::Document set =
      replica_set_manifest(k8s::ObjectName("ci-1"), pool_of("", kinds::deployment, "jit"), 1)
          .parsed();
  const Template passed = decode_workload(set.root(), kinds::replica_set, {}).source;
  CHECK(passed.registers == Registers::just_in_time);
  CHECK(passed.hash == jit_template("").hash);
}

TEST_CASE("what cannot be registered just in time is a fault", "[jit]") {
  CHECK_THAT(jit_template("", "jti").fault, has("is 'jti', and can only be jit"));
  CHECK_THAT(jit_template("", "").fault, has("can only be jit"));
  for (const auto& [spec, fault] : std::map<std::string, std::string>{
           {"ephemeral: false", "always ephemeral"},
           {"env: [{name: RUNNER_NAME, value: a}]", "it sets RUNNER_NAME"},
           {"containers: [{name: runner, env: [{name: RUNNER_TOKEN, value: a}]}]",
            "it sets RUNNER_TOKEN"},
           {"initContainers: 1", "must be a list"},
           {"nodeSelector: {kubernetes.io/os: windows}", "on Windows needs a command"},
           {"dockerdWithinRunnerContainer: true", "starts no Docker"}}) {
    CHECK_THAT(jit_template(spec).fault, has(fault));
  }
  CHECK(jit_template("env: [{name: RUNNER_NAME, value: ''}]").fault.empty());
  CHECK(
      jit_template("dockerdWithinRunnerContainer: true, containers: [{name: runner, command: [x]}]")
          .fault.empty());
}

TEST_CASE("a just-in-time pod runs GitHub's image from its config, with no token", "[jit]") {
  const Rendered pod = jit_pod("dockerEnabled: false");
  CHECK(pod.container()["image"].text() == "ghcr.io/actions/actions-runner:latest");
  CHECK(Rendered::text(pod.container()["command"]) == R"(["/home/runner/run.sh"])");
  CHECK(Rendered::text(Rendered::named(pod.container()["env"], jit_variable)["valueFrom"]) ==
        R"({"secretKeyRef":{"key":"jitconfig","name":"ci-1-registration"}})");
  CHECK_FALSE(pod.variable("RUNNER_TOKEN"));
  CHECK_FALSE(pod.rendering.needs_token);
  CHECK_FALSE(pod.metadata()["labels"][label::inject_token].present());
  CHECK(pod.rendering.companions.empty());
  CHECK(Rendered::text(pod.container()["volumeMounts"]) ==
        R"([{"mountPath":"/home/runner/_work","name":"work"}])");

  CHECK(jit_pod("", "flag:1").container()["image"].text() == "flag:1");
  const Rendered own = jit_pod("image: 'own:1', containers: [{name: runner, command: [go]}]");
  CHECK(own.container()["image"].text() == "own:1");
  CHECK(Rendered::text(own.container()["command"]) == R"(["go"])");
}

TEST_CASE("a just-in-time pod's jobs get containers as GitHub's image expects", "[jit]") {
  const Rendered pod = jit_pod("initContainers: [{name: own}], resources: {limits: {cpu: 1}}");
  CHECK(pod.variable("DOCKER_GROUP_GID", "docker") == "123");
  CHECK(pod.variable("RUNNER_WAIT_FOR_DOCKER_IN_SECONDS") == "120");
  CHECK(Rendered::names(pod.container("docker")["volumeMounts"]) ==
        Names{"runner-externals", "work", "var-run"});
  REQUIRE(Rendered::names(pod.spec()["initContainers"]) == Names{"own", "copy-externals"});
  const json::Value copier = Rendered::named(pod.spec()["initContainers"], "copy-externals");
  CHECK(copier["image"].text() == pod.container()["image"].text());
  CHECK(copier["resources"]["limits"]["cpu"].integer() == 1);

  const Rendered hooked =
      jit_pod("containerMode: kubernetes, workVolumeClaimTemplate: {accessModes: [ReadWriteOnce]}");
  CHECK(hooked.variable("ACTIONS_RUNNER_CONTAINER_HOOKS") == "/home/runner/k8s/index.js");
  CHECK(hooked.spec()["securityContext"]["fsGroup"].integer() == 1001);
  CHECK(Rendered::names(hooked.spec()["volumes"]) == Names{"work"});
}

TEST_CASE("a just-in-time runner gets the labels that routing assumes", "[jit]") {
  const auto labels = [](const std::string& spec) {
    return github::format_labels(jit_profile_of(jit_template(spec)).labels);
  };
  CHECK(labels("labels: ['a, b', a]") == "[a, b, linux, self-hosted, x64]");
  CHECK(labels("nodeSelector: {kubernetes.io/arch: arm64}") == "[arm64, linux, self-hosted]");
  CHECK(labels("labels: [ARM64, Windows]") == "[ARM64, self-hosted, Windows]");
}

TEST_CASE("runners of one template share one copy of it") {
  CHECK(pool_of("image: a").source.spec == pool_of("image: a").source.spec);
  CHECK(pool_of("image: a").source.spec != pool_of("image: b").source.spec);
}

}  // namespace
}  // namespace autoscaler::test
