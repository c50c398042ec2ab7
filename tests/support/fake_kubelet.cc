#include "tests/support/fake_kubelet.h"

#include "common/formats/base64.h"
#include "common/formats/json_text.h"
#include "k8s/codec.h"
#include "runners/summerwind/names.h"

namespace autoscaler::test {
namespace {

using json::Array;
using json::Object;
using Done = k8s::Done;
using Later = k8s::Later;

constexpr Duration retry_interval = 50ms;

template <typename T>
k8s::StepResult retry_unless(const k8s::ApiResult<T>& written) {
  return written ? k8s::StepResult(Done{}) : Later{retry_interval};
}

json::Value runner_in(json::Value pod) {
  for (const json::Value container : pod["spec"]["containers"].items()) {
    if (container["name"].string() == "runner") {
      return container;
    }
  }
  return {};
}

}  // namespace

FakeKubelet::FakeKubelet(Loop& loop, k8s::Client& client, const k8s::Namespace& ns,
                         FakeActions& actions)
    : loop_(loop),
      client_(client),
      actions_(actions),
      pods_(loop, client,
            {.resource = k8s::pod_resource, .ns = ns, .label_selector = "actions-runner"}, decode),
      queue_(loop, {"run a pod", 8}, std::bind_front(&FakeKubelet::step, this)) {
  pods_.changed.subscribe([this](const k8s::ObjectKey& key) { queue_.add(key); });
  pods_.start();
}

FakeKubelet::Pod FakeKubelet::decode(json::Value object) {
  Pod pod{.document = std::make_shared<json::Document>(json::Text(object).parsed())};
  k8s::decode_metadata(object, pod);
  return pod;
}

void FakeKubelet::set_fate(Fate fate) {
  fate_ = fate;
  reconsider();
}

void FakeKubelet::set_offline(bool offline) {
  offline_ = offline;
  reconsider();
}

void FakeKubelet::reconsider() {
  for (const k8s::ObjectKey& key : pods_.keys()) {
    queue_.add(key);
  }
}

std::vector<std::string> FakeKubelet::pods() const {
  std::vector<std::string> names;
  for (const k8s::ObjectKey& key : pods_.keys()) {
    names.push_back(key.name.str());
  }
  return names;
}

Task<FakeKubelet::Outcome> FakeKubelet::step(k8s::ObjectKey key) {
  const auto pod = pods_.find(key);
  Process& process = processes_[key];
  if (!pod) {
    kill(process);
    processes_.erase(key);
    co_return Done{};
  }
  if (process.uid != pod->uid) {
    kill(process);
    process = {.uid = pod->uid};
    ++created;
    peak = std::max(peak, pods_.keys().size());
  }
  if (pod->deleting) {
    kill(process);
    if (pod->document->root()["metadata"]["deletionGracePeriodSeconds"].integer() == 0) {
      co_return Done{};
    }
    const json::Text options =
        Object{{"gracePeriodSeconds", 0}, {"preconditions", Object{{"uid", pod->uid.str()}}}};
    co_return retry_unless(co_await pods_.remove(key, options.str(), MonoTime::max()));
  }
  if (!process.started) {
    co_return co_await start(*pod, &process);
  }
  if (std::string status = status_of(*pod, process); status != process.reported) {
    const auto written = co_await pods_.patch(key, status, k8s::Part::status);
    if (!written) {
      co_return Later{retry_interval};
    }
    process.reported = std::move(status);
    // The reply may show a deletion, which a kubelet acts on long before a runner can register.
    co_return Later{};
  }
  if (!offline_ && std::exchange(process.will_register, false)) {
    enroll(key, process);
  }
  co_return Done{};
}

Task<FakeKubelet::Outcome> FakeKubelet::start(Pod pod, Process* process) {
  if (fate_ == Fate::stays_pending) {
    co_return Done{};
  }
  const json::Value spec = pod.document->root()["spec"];
  for (const json::Value volume : spec["volumes"].items()) {
    if (const std::string name = volume["persistentVolumeClaim"]["claimName"].text();
        !name.empty()) {
      const auto claim = co_await client_.get(
          k8s::claim_resource.object_path({pod.key.ns, k8s::ObjectName(name)}));
      if (!claim || json::Document::parse(*claim)->root()["status"]["phase"].string() != "Bound") {
        co_return Later{retry_interval};
      }
    }
  }
  // Only a pod that is on a node gets a grace period.
  if (!process->bound && !spec["nodeName"].present()) {
    const json::Text binding = Object{{"metadata", Object{{"name", pod.key.name.str()}}},
                                      {"target", Object{{"name", "stand-in"}}}};
    if (!co_await client_.create(k8s::pod_resource.object_path(pod.key) + "/binding", binding.str(),
                                 MonoTime::max())) {
      co_return Later{retry_interval};
    }
    process->bound = true;
  }
  auto variables = co_await read_variables(pod);
  if (!variables) {
    co_return Later{retry_interval};
  }
  process->variables = std::move(*variables);
  process->started = to_timestamp(loop_.wall_now());
  process->will_register = fate_ == Fate::runs;
  if (fate_ == Fate::crashes || fate_ == Fate::gives_up) {
    process->exit_code = fate_ == Fate::crashes ? 1 : 0;
  }
  co_return Later{};
}

Task<std::optional<FakeKubelet::Variables>> FakeKubelet::read_variables(Pod pod) {
  Variables variables;
  for (const json::Value variable : runner_in(pod.document->root())["env"].items()) {
    std::string value = variable["value"].text();
    const json::Value source = variable["valueFrom"];
    if (source["fieldRef"]["fieldPath"].string() == "metadata.name") {
      value = pod.key.name.str();
    } else if (const json::Value reference = source["secretKeyRef"]; reference.present()) {
      const auto secret = co_await client_.get(k8s::secret_resource.object_path(
          {pod.key.ns, k8s::ObjectName(reference["name"].text())}));
      if (!secret) {
        co_return std::nullopt;
      }
      value = decode_base64(
                  json::Document::parse(*secret)->root()["data"][reference["key"].text()].text())
                  .value_or("");
    }
    variables[variable["name"].text()] = std::move(value);
  }
  co_return variables;
}

Task<bool> FakeKubelet::resume(k8s::ObjectKey key, std::int64_t id, std::int64_t job) {
  const Pod pod = *pods_.find(key);
  const auto variables = co_await read_variables(pod);
  if (!variables) {
    co_return false;
  }
  Process& process = processes_[key];
  process = {.uid = pod.uid,
             .bound = true,
             .started = to_timestamp(loop_.wall_now()),
             .variables = *variables};
  process.reported = status_of(pod, process);
  actions_.resume(applicant_of(key, *variables), id, job);
  co_return true;
}

FakeActions::Applicant FakeKubelet::applicant_of(const k8s::ObjectKey& key, Variables given) {
  FakeActions::Applicant applicant{.name = given["RUNNER_NAME"],
                                   .labels = split(given["RUNNER_LABELS"], ','),
                                   .ephemeral = given["RUNNER_EPHEMERAL"] == "true"};
  for (const auto& [variable, prefix] : {std::pair{"RUNNER_ENTERPRISE", "enterprises/"},
                                         {"RUNNER_REPO", "repos/"},
                                         {"RUNNER_ORG", "orgs/"}}) {
    applicant.scope = given[variable].empty() ? applicant.scope : prefix + given[variable];
  }
  applicant.exit = [this, key] {
    processes_[key].exit_code = 0;
    queue_.add(key);
  };
  return applicant;
}

// The image exits with 0 whatever has happened.
void FakeKubelet::enroll(const k8s::ObjectKey& key, Process& process) {
  const FakeActions::Applicant applicant = applicant_of(key, process.variables);
  if (applicant.name.empty() || !actions_.enroll(applicant, process.variables["RUNNER_TOKEN"])) {
    ++refused_tokens;
    applicant.exit();
  }
}

void FakeKubelet::kill(Process& process) {
  if (process.started && !process.exit_code) {
    process.exit_code = 143;
    process.will_register = false;
    actions_.disconnect(process.variables["RUNNER_NAME"]);
  }
}

// A sidecar keeps the pod Running after its runner has exited.
std::string FakeKubelet::status_of(const Pod& pod, const Process& process) const {
  const std::string since = format_timestamp(*process.started);
  Object state{{"running", Object{{"startedAt", since}}}};
  const char* phase = "Running";
  if (const auto code = process.exit_code) {
    if (process.reported.find("terminated") != std::string::npos) {
      return process.reported;
    }
    state = {
        {"terminated", Object{{"exitCode", *code},
                              {"startedAt", since},
                              {"finishedAt", format_timestamp(to_timestamp(loop_.wall_now()))}}}};
    if (pod.document->root()["spec"]["containers"].items().size() == 1) {
      phase = *code == 0 ? "Succeeded" : "Failed";
    }
  }
  const Object ready{{"type", "Ready"}, {"status", process.exit_code ? "False" : "True"}};
  const Object container{{"name", "runner"}, {"state", state}};
  return json::Text(Object{{"metadata", Object{{"uid", pod.uid.str()}}},
                           {"status", Object{{"phase", phase},
                                             {"conditions", Array{ready}},
                                             {"containerStatuses", Array{container}}}}})
      .str();
}

}  // namespace autoscaler::test
