#include "tests/support/fake_kubelet.h"

#include "common/formats/base64.h"
#include "common/formats/json_text.h"
#include "k8s/codec.h"
#include "k8s/referenced.h"
#include "runners/summerwind/names.h"

namespace autoscaler::test {
namespace {

using json::Array;
using json::Object;
using Done = k8s::Done;
using Later = k8s::Later;

constexpr Duration retry_interval = 50ms;
constexpr int terminated_code = 143;

template <typename T>
k8s::StepResult retry_unless(const k8s::ApiResult<T>& written) {
  return written ? k8s::StepResult(Done{}) : Later{retry_interval};
}

json::Value container_in(json::Value pod, std::string_view name) {
  for (const json::Value container : pod["spec"]["containers"].items()) {
    if (container["name"].string() == name) {
      return container;
    }
  }
  return {};
}

std::string status_patch(const k8s::Uid& pod, const Object& status) {
  return json::Text(Object{{"metadata", Object{{"uid", pod.str()}}}, {"status", status}}).str();
}

Object waiting(const char* container, const char* reason) {
  return {{"name", container}, {"state", Object{{"waiting", Object{{"reason", reason}}}}}};
}

Object terminated(const char* container, int code, Timestamp started, Timestamp finished,
                  const char* message = "") {
  const Object exit{{"exitCode", code},
                    {"reason", code == 0 ? "Completed" : "Error"},
                    {"message", message},
                    {"startedAt", format_timestamp(started)},
                    {"finishedAt", format_timestamp(finished)}};
  return {{"name", container}, {"state", Object{{"terminated", exit}}}};
}

}  // namespace

FakeKubelet::FakeKubelet(Loop& loop, k8s::Client& client, const k8s::Namespace& ns,
                         FakeActions& actions, const std::string& label)
    : loop_(loop),
      client_(client),
      ns_(ns),
      actions_(actions),
      pods_(loop, client,
            {.resource = k8s::pod_resource, .namespaces = ns, .label_selector = label}, decode),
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

void FakeKubelet::set_capacity(std::size_t pods) {
  capacity_ = pods;
  reconsider();
}

bool FakeKubelet::is_full() const {
  const auto bound = std::ranges::count_if(
      processes_, [](const auto& each) { return each.second.bound.has_value(); });
  return capacity_ && std::cmp_greater_equal(bound, *capacity_);
}

FakeKubelet::Process& FakeKubelet::running(const std::string& pod) {
  const k8s::ObjectKey key{ns_, k8s::ObjectName(pod)};
  queue_.add(key);
  return processes_.at(key);
}

void FakeKubelet::exit(const std::string& pod, int code) {
  end(running(pod), code);
}

void FakeKubelet::restart(const std::string& pod, int code) {
  Process& process = running(pod);
  actions_.disconnect(process.variables["RUNNER_NAME"]);
  ++process.restarts;
  process.last_exit_code = code;
  process.will_register = true;
}

void FakeKubelet::stop_docker(const std::string& pod) {
  running(pod).has_docker = false;
}

void FakeKubelet::hang(const std::string& pod) {
  running(pod).hangs = true;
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
    end(process, terminated_code);
    processes_.erase(key);
    if (capacity_) {
      reconsider();
    }
    co_return Done{};
  }
  if (process.uid != pod->uid) {
    end(process, terminated_code);
    process = {.uid = pod->uid};
    ++created;
    peak = std::max(peak, pods_.keys().size());
  }
  if (process.fate == Fate::looks_unstarted && (fate_ != Fate::looks_unstarted || pod->deleting)) {
    process.fate = Fate::runs;
  }
  if (pod->deleting) {
    end(process, terminated_code);
    if (pod->document->root()["metadata"]["deletionGracePeriodSeconds"].integer() == 0) {
      co_return Done{};
    }
    // A kubelet writes how the containers ended before it lets the pod go.
    if (process.started && !co_await report(key, status_of(*pod, process), &process)) {
      co_return Later{retry_interval};
    }
    const json::Text options =
        Object{{"gracePeriodSeconds", 0}, {"preconditions", Object{{"uid", pod->uid.str()}}}};
    co_return retry_unless(co_await pods_.remove(key, options.str(), MonoTime::max()));
  }
  if (!process.started && process.fate != Fate::stuck) {
    // A runner goes on by itself, however many other pods wait for this stand-in.
    if (Outcome outcome = co_await start(*pod, &process); !process.started) {
      co_return outcome;
    }
    co_return co_await step(key);
  }
  if (std::string status = status_of(*pod, process); status != process.reported) {
    if (!co_await report(key, std::move(status), &process)) {
      co_return Later{retry_interval};
    }
    // The reply may show a deletion, which a kubelet acts on long before a runner can register.
    co_return co_await step(key);
  }
  if (!offline_ && std::exchange(process.will_register, false)) {
    enroll(key, process);
    co_return Later{};  // It may have exited at once.
  }
  co_return Done{};
}

Task<bool> FakeKubelet::report(k8s::ObjectKey key, std::string status, Process* process) {
  if (status != process->reported && co_await pods_.patch(key, status, k8s::Part::status)) {
    process->reported = status;
  }
  co_return status == process->reported;
}

Task<FakeKubelet::Outcome> FakeKubelet::start(Pod pod, Process* process) {
  if (fate_ == Fate::stays_pending) {
    co_return Done{};
  }
  if (!process->bound && is_full()) {
    const Object refusal{{"type", "PodScheduled"},
                         {"status", "False"},
                         {"reason", "Unschedulable"},
                         {"message", "0/1 nodes are available: 1 Insufficient cpu."}};
    const bool has_said_so =
        co_await report(pod.key, status_patch(pod.uid, {{"conditions", Array{refusal}}}), process);
    co_return has_said_so ? Outcome(Done{}) : Later{retry_interval};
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
  if (!process->bound) {
    process->bound = loop_.timestamp();
    const json::Text binding =
        Object{{"metadata", Object{{"name", pod.key.name.str()}, {"uid", pod.uid.str()}}},
               {"target", Object{{"name", node}}}};
    if (!spec["nodeName"].present() &&
        !co_await client_.create(k8s::pod_resource.object_path(pod.key) + "/binding", binding.str(),
                                 MonoTime::max())) {
      process->bound.reset();
      co_return Later{retry_interval};
    }
    process->fate = fate_;
  }
  if (process->fate == Fate::stuck) {
    co_return Later{};
  }
  auto variables = co_await read_variables(pod);
  if (!variables) {
    co_return Later{retry_interval};
  }
  process->variables = std::move(*variables);
  process->started = to_timestamp(loop_.wall_now());
  const Fate fate = process->fate;
  process->will_register =
      fate == Fate::runs || fate == Fate::looks_unstarted || fate == Fate::outdated;
  if (fate == Fate::crashes || fate == Fate::init_fails || fate == Fate::gives_up) {
    end(*process, fate == Fate::gives_up ? 0 : 1);
  }
  co_return Later{};
}

Task<std::optional<FakeKubelet::Variables>> FakeKubelet::read_variables(Pod pod) {
  Variables variables;
  for (const json::Value source : container_in(pod.document->root(), "runner")["envFrom"].items()) {
    const auto secret = co_await k8s::read_referenced(
        &client_, k8s::secret_resource,
        {pod.key.ns, k8s::ObjectName(source["secretRef"]["name"].text())});
    if (!secret) {
      co_return std::nullopt;
    }
    for (const auto& [name, value] : k8s::decode_secret(secret->root())) {
      variables[name] = value.reveal();
    }
  }
  for (const json::Value variable : container_in(pod.document->root(), "runner")["env"].items()) {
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
  // evryfs's image has other names for the same, and registers under its host's.
  if (variables.contains("GH_ORG")) {
    const bool is_ephemeral = variables["RUNNER_ARGS"].find("--ephemeral") != std::string::npos;
    const std::string& repository = variables["GH_REPO"];
    variables.insert({{"RUNNER_NAME", pod.key.name.str()},
                      {"RUNNER_LABELS", variables["ACTIONS_RUNNER_INPUT_LABELS"]},
                      {"RUNNER_EPHEMERAL", is_ephemeral ? "true" : "false"},
                      {repository.empty() ? "RUNNER_ORG" : "RUNNER_REPO",
                       variables["GH_ORG"] + (repository.empty() ? "" : '/' + repository)}});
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
             .bound = loop_.timestamp(),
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
    if (Process& process = running(key.name.str()); !process.hangs) {
      end(process, 0);
    }
  };
  return applicant;
}

// The image exits with 0 whatever has happened.
void FakeKubelet::enroll(const k8s::ObjectKey& key, Process& process) {
  FakeActions::Applicant applicant = applicant_of(key, process.variables);
  if (const auto config = process.variables.find("ACTIONS_RUNNER_INPUT_JITCONFIG");
      config != process.variables.end()) {
    // GitHub's own image, which exits with 7 if it is too old, and with 1 if it is refused.
    const bool is_outdated = process.fate == Fate::outdated;
    const std::string name = is_outdated ? "" : actions_.connect(config->second, applicant.exit);
    process.variables["RUNNER_NAME"] = name;
    if (name.empty()) {
      refused_tokens += is_outdated ? 0 : 1;
      end(process, is_outdated ? 7 : 1);
    }
    return;
  }
  if (process.fate == Fate::outdated) {
    applicant.labels.clear();  // So that it gets no job.
  }
  const bool is_refused =
      applicant.name.empty() || !actions_.enroll(applicant, process.variables["RUNNER_TOKEN"]);
  refused_tokens += is_refused ? 1 : 0;
  if (is_refused || process.fate == Fate::outdated) {
    applicant.exit();
  }
}

void FakeKubelet::end(Process& process, int code) {
  if (process.started && !process.exit_code) {
    process.exit_code = code;
    process.exited = loop_.timestamp();
    process.will_register = false;
    actions_.disconnect(process.variables["RUNNER_NAME"]);
  }
}

std::string FakeKubelet::status_of(const Pod& pod, const Process& process) {
  const json::Value object = pod.document->root();
  const Timestamp since = process.started.value_or(Timestamp());
  Object status{{"phase", "Pending"}};
  Array containers;
  bool is_ready = false;
  if (process.fate == Fate::stuck || process.fate == Fate::looks_unstarted) {
    containers.emplace_back(waiting("runner", "ContainerCreating"));
  } else if (process.fate == Fate::init_fails) {
    status["phase"] = "Failed";
    status["initContainerStatuses"] = Array{terminated("setup", 3, since, since, "no licence")};
    containers.emplace_back(waiting("runner", "PodInitializing"));
  } else if (const auto code = process.exit_code) {
    // A sidecar keeps the pod Running after its runner has exited.
    const bool goes_on = object["spec"]["containers"].items().size() > 1 && !pod.deleting;
    const char* ending = *code == 0 ? "Succeeded" : "Failed";
    status["phase"] = goes_on ? "Running" : ending;
    containers.emplace_back(terminated("runner", *code, since, process.exited));
  } else {
    const Object state{{"running", Object{{"startedAt", format_timestamp(since)}}}};
    status["phase"] = "Running";
    Object runner{{"name", "runner"}, {"state", state}, {"restartCount", process.restarts}};
    if (process.restarts > 0) {
      runner["lastState"] =
          terminated("runner", process.last_exit_code, since - 1min, since).at("state");
    }
    containers.emplace_back(runner);
    is_ready = process.has_docker;
  }
  if (!process.has_docker && container_in(object, "docker").present()) {
    containers.emplace_back(terminated("docker", 1, since, since));
  }
  status["containerStatuses"] = containers;
  Array conditions{Object{{"type", "PodScheduled"},
                          {"status", "True"},
                          {"lastTransitionTime", format_timestamp(process.bound.value_or(since))}},
                   Object{{"type", "Ready"}, {"status", is_ready ? "True" : "False"}}};
  for (const json::Value condition : object["status"]["conditions"].items()) {
    if (condition["type"].string() == "DisruptionTarget") {
      conditions.emplace_back(condition);
    }
  }
  status["conditions"] = conditions;
  return status_patch(pod.uid, status);
}

}  // namespace autoscaler::test
