#include "tests/node/node.h"

#include <filesystem>

#include "common/http/curl_transport.h"
#include "common/http/url.h"
#include "server/http/listener.h"
#include "tests/support/service_process.h"

namespace autoscaler::test {
namespace {

// The node shares two cores with the other tests.
constexpr Duration patience = 3min;

std::string kubectl_path() {
  const std::string folder(value_of(process_environment(), "NODE"));
  if (folder.empty()) {
    throw std::runtime_error("run this under scripts/local-node");
  }
  return folder + "/kubectl";
}

}  // namespace

Node& Node::instance(Chart chart) {
  static Node node(chart);
  return node;
}

Node::Node(Chart chart) : transport_(loop.keep(http::make_curl_transport(loop))) {
  const std::string kubectl = kubectl_path();
  github.organizations["acme"].groups = {{.name = "Default", .is_default = true}};
  github.accepted_authorizations = {"Bearer t"};
  for (const server::ListenAddress& address :
       {server::ListenAddress{"10.88.0.1", 8000}, {"127.0.0.1", 5000}}) {
    must(loop.make<server::Listener>(loop, server::Limits(), std::bind_front(&Node::handle, this))
             .listen(address));
  }
  run({source_path("tests/node/add-images.sh"),
       std::filesystem::path(service_binary()).parent_path()});
  if (chart == Chart::none) {
    return;
  }
  run({source_path("tests/node/install.sh"), "http://10.88.0.1:8000", std::string(webhook_secret)});
  webhook_url_ = "http://" +
                 run({kubectl, "get", "service", "runner-autoscaler",
                      "--namespace=runner-autoscaler", "--output=jsonpath={.spec.clusterIP}"}) +
                 '/';
  // kube-proxy takes a moment to learn of the pods.
  REQUIRE(loop.eventually(
      [this] {
        return static_cast<bool>(loop.run(transport_.send({.url = webhook_url_}, {.timeout = 1s})));
      },
      patience));
  actions.on_event = [this](const JobPayload& event) {
    ++undelivered;
    loop->spawn(deliver(event));
  };
}

int Node::await_exit(Child& child) {
  loop.eventually([&] { return child.exit_code().has_value(); }, patience);
  return child.wait(0s);
}

std::string Node::run(Names command) {
  Child child(std::move(command), process_environment());
  loop.count_call();
  if (await_exit(child) != 0) {
    throw std::runtime_error(child.output());
  }
  return child.output();
}

std::string Node::shell(const std::string& commands, const TempDir& folder) {
  return run({"bash", "-ec",
              fmt::format("export KUBECONFIG=$NODE/kubeconfig PATH=$NODE:{}:$PATH; cd {}\n{}",
                          deploy_tool(""), folder.path(), commands)});
}

Task<http::Response> Node::handle(http::Request request) {
  const Url url = *Url::parse("http://node" + request.url);
  if (url.path == "/slow" || url.path.starts_with("/v2/")) {
    while (is_slow) {
      co_await loop->sleep(100ms);
    }
    co_return http::Response{.status = url.path == "/slow" ? 200 : 404};
  }
  if (url.path.starts_with("/_runner/")) {
    co_return serve_runner(split(url.path, '/').back(), url.query);
  }
  co_return co_await github.handle(std::move(request));
}

http::Response Node::serve_runner(const std::string& call, const std::string& query) {
  const auto given = [&](std::string_view field) { return form_field(query, field).value_or(""); };
  const std::string name = given("name");
  if (call == "register") {
    const bool is_admitted =
        actions.enroll({"orgs/" + given("org"), name, split(given("labels"), ','),
                        given("ephemeral") == "true", [] {}},
                       given("token"));
    return {.status = is_admitted ? 200 : 401};
  }
  if (call == "connect") {
    return {.status = actions.connect(given("config"), [] {}) == name ? 200 : 401};
  }
  if (call == "stop") {
    actions.disconnect(name);
    return {};
  }
  for (const std::int64_t job : may_finish_) {
    if (actions.runner_of(job) == name) {
      actions.finish(job);
    }
  }
  return {.body = actions.listing(name) != nullptr ? "stay" : "exit"};
}

Task<> Node::deliver(JobPayload event) {
  http::Request request = signed_delivery(webhook_url_, event.json());
  set_header(request, "Connection", "close");
  if (const auto reply = co_await transport_.send(std::move(request), {.timeout = 10s});
      !reply || reply->status != 200) {
    failed_deliveries.push_back(reply ? reply->body : reply.error().message);
  }
  --undelivered;
}

OnNode::OnNode() {
  static int namespaces = 0;
  ns = fmt::format("test-{}", ++namespaces);
  kubectl({"create", "namespace", ns});
}

OnNode::~OnNode() {
  node.is_slow = false;
  node.loop.eventually([this] { return node.undelivered == 0; });
  const auto killed = std::exchange(node.actions.killed, {});
  const Names failed = std::exchange(node.failed_deliveries, {});
  CAPTURE(killed, failed);
  CHECK(killed.empty());
  CHECK(failed.empty());
  CHECK_NOTHROW(kubectl({"delete", "namespace", ns, "--wait=false"}));
}

Names OnNode::kubectl_command(Names arguments) const {
  arguments.insert(arguments.begin(), {kubectl_path(), "--namespace=" + ns});
  return arguments;
}

void OnNode::apply(const std::string& yaml) {
  kubectl({"apply", "--filename", files.write("manifest.yaml", yaml)});
}

void OnNode::add_deployment(const std::string& name, int replicas, const std::string& pod) {
  apply(fmt::format(
      R"({{apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerDeployment, metadata: {{name: {0}}},
    spec: {{replicas: {1}, template: {{spec: {{organization: acme, labels: [{0}], imagePullPolicy: IfNotPresent, {2}}}}}}}}})",
      name, replicas, pod));
}

void OnNode::add_hra(const std::string& name, const std::string& kind, int minimum) {
  apply(fmt::format(
      R"({{apiVersion: actions.summerwind.dev/v1alpha1, kind: HorizontalRunnerAutoscaler, metadata: {{name: {0}}},
    spec: {{scaleTargetRef: {{kind: {1}, name: {0}}}, minReplicas: {2}, maxReplicas: 3, scaleDownDelaySecondsAfterScaleOut: 0,
      scaleUpTriggers: [{{githubEvent: {{workflowJob: {{}}}}, duration: 30m}}]}}}})",
      name, kind, minimum));
  await_field("hra/" + name, ".status.desiredReplicas", std::to_string(minimum));
}

std::string OnNode::field(const std::string& object, const std::string& path) {
  return kubectl({"get", object, "--output=jsonpath={" + path + '}'});
}

void OnNode::await(const std::function<bool()>& condition) {
  if (!node.loop.eventually(condition, patience)) {
    FAIL(kubectl({"get", "pods,events", "--output=wide"})
         << kubectl({"logs", "--namespace=runner-autoscaler", "--tail=40",
                     "--selector=app.kubernetes.io/name"}));
  }
}

void OnNode::await_output(const Names& arguments,
                          const std::function<bool(const std::string&)>& is_wanted) {
  CAPTURE(arguments);
  await([&] { return is_wanted(kubectl(arguments)); });
}

void OnNode::await_field(const std::string& object, const std::string& path,
                         const std::string& wanted) {
  await_output({"get", object, "--output=jsonpath={" + path + '}'},
               [&](const std::string& value) { return value == wanted; });
}

void OnNode::await_event(const std::string& text) {
  CAPTURE(text);
  await_output({"get", "events"},
               [&](const std::string& events) { return events.find(text) != std::string::npos; });
}

std::int64_t OnNode::queue_job(const std::string& label) {
  const std::int64_t id = std::ssize(node.github.jobs) + 1;
  node.actions.queue({.id = id, .labels = {label}});
  return id;
}

std::string OnNode::runner_of(std::int64_t job) {
  await([&] { return !node.actions.runner_of(job).empty() && node.undelivered == 0; });
  return node.actions.runner_of(job);
}

void OnNode::finish(std::int64_t job) {
  node.let_finish(job);
  await([&] { return node.actions.finished.contains(job) || node.actions.killed.contains(job); });
}

}  // namespace autoscaler::test
