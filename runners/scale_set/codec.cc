#include "runners/scale_set/codec.h"

#include "common/formats/documents.h"
#include "k8s/codec.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/lifecycle/pod_codec.h"
#include "scaling/schedule_codec.h"
#include "scaling/spares/experience_format.h"

namespace autoscaler::runners::scale_set {
namespace {

constexpr std::size_t max_labels = 100;  // As at GitHub.
constexpr std::size_t max_overrides = 200;
constexpr std::size_t max_schedule_bytes = 64U << 10U;
constexpr std::size_t max_buckets = 100;

std::string trimmed(json::Value text) {
  return std::string(trim(text.text()));
}

// Any kind's spec has these fields.
json::Object address_fields(json::Value spec) {
  json::Object fields;
  for (const char* name :
       {"githubConfigUrl", "githubConfigSecret", "proxy", "githubServerTLS", "vaultConfig"}) {
    fields[name] = spec[name];
  }
  return fields;
}

Hash hash_of_fields(const json::Object& fields) {
  return hash_of(content_of(json::Text(fields).parsed().root(), Lists::by_position));
}

// A set has the pod's metadata and spec in its template, and the other kinds in their own spec.
Hash hash_of_runner(json::Value spec, json::Value pod) {
  json::Object fields = address_fields(spec);
  fields["metadata"] = pod["metadata"];
  fields["spec"] = pod["spec"];
  return hash_of_fields(fields);
}

// ARC's own hashes digest Go's structures, so its objects are judged by what they say.
Version version_in(json::Value object, json::Value spec) {
  const std::string noted = object["metadata"]["annotations"][annotation::hash].text();
  return {noted.empty() ? hash_of_runner(spec, spec) : Hash(noted),
          github::ScaleSetId(spec["runnerScaleSetId"].integer().value_or(0))};
}

Endpoint::Proxy decode_proxy(json::Value proxy) {
  return {Secret(trimmed(proxy["url"])), k8s::ObjectName(trimmed(proxy["credentialSecretRef"]))};
}

EndpointPtr decode_endpoint(const Settings& settings, const k8s::Namespace& ns, json::Value spec) {
  const json::Value authority = spec["githubServerTLS"]["certificateFrom"]["configMapKeyRef"];
  Endpoint endpoint{.id = {ns, k8s::ObjectName(hash_of_fields(address_fields(spec)).str())},
                    .secret = k8s::ObjectName(trimmed(spec["githubConfigSecret"])),
                    .http_proxy = decode_proxy(spec["proxy"]["http"]),
                    .https_proxy = decode_proxy(spec["proxy"]["https"]),
                    .no_proxy = join(k8s::decode_texts(spec["proxy"]["noProxy"]), ","),
                    .authority_map = k8s::ObjectName(trimmed(authority["name"])),
                    .authority_key = trimmed(authority["key"])};
  const auto address = github::ScaleSetAddress::parse(spec["githubConfigUrl"].text(),
                                                      settings.all_hosts_are_servers);
  if (!address) {
    endpoint.fault = "githubConfigUrl cannot be used: " + address.error().message;
  } else if (!spec["vaultConfig"]["type"].text().empty()) {
    endpoint.fault =
        "vaultConfig is not supported; copy the credentials into a Secret, as the Secrets Store "
        "CSI driver or External Secrets can, and name that in githubConfigSecret";
  } else if (endpoint.secret.empty()) {
    endpoint.fault = "githubConfigSecret must name a Secret";
  }
  if (address) {
    endpoint.address = *address;
  }
  return std::make_shared<const Endpoint>(std::move(endpoint));
}

Identity decode_identity(const k8s::ObjectName& own_name, json::Value spec) {
  const std::string name = trimmed(spec["runnerScaleSetName"]);
  Identity identity{github::ScaleSetName(name.empty() ? own_name.str() : name),
                    github::GroupName(trimmed(spec["runnerGroup"]))};
  identity.labels.emplace_back(identity.name.str());
  for (const json::Value each : spec["runnerScaleSetLabels"].items()) {
    if (const github::Label label(trimmed(each)); !label.empty() &&
                                                  identity.labels.size() <= max_labels &&
                                                  std::ranges::count(identity.labels, label) == 0) {
      identity.labels.push_back(label);
    }
  }
  return identity;
}

std::string fault_of(const Set& set, json::Value spec) {
  if (!set.endpoint->fault.empty()) {
    return set.endpoint->fault;
  }
  if (set.identity.labels.size() > max_labels) {
    return fmt::format("it has more than {} labels", max_labels);
  }
  return named(spec["template"]["spec"]["containers"], runner_container).present()
             ? ""
             : "its template has no container named \"runner\"";
}

void read_schedule(json::Value annotations, Set& set) {
  if (const std::string name = trimmed(annotations[annotation::time_zone]); !name.empty()) {
    if (const auto zone = TimeZone::load(name)) {
      set.zone = *zone;
    } else {
      set.problems.push_back(
          fmt::format("{} is ignored: {}", annotation::time_zone, zone.error().message));
    }
  }
  const std::string text = annotations[annotation::schedule].text();
  if (trim(text).empty()) {
    return;
  }
  if (text.size() > max_schedule_bytes) {
    set.problems.push_back(
        fmt::format("its schedule is ignored: it is over {} KiB", max_schedule_bytes >> 10U));
    return;
  }
  const auto entries = parse_documents(text, annotation::schedule);
  if (!entries || entries->size() > max_overrides) {
    set.problems.push_back(
        "its schedule is ignored: " +
        (entries ? fmt::format("it has over {} entries", max_overrides) : entries.error().message));
    return;
  }
  for (const SavedDocument& entry : *entries) {
    const auto document = json::Document::parse(entry.json);
    const json::Value fields = document ? document->root() : json::Value();
    set.schedule.push_back(scaling::decode_override(fields));
    if (fields["minRunners"].present()) {
      set.problems.push_back(entry.where("minRunners") + ": write minReplicas, as in an HRA");
    }
  }
  std::ranges::move(scaling::schedule_problems(set.schedule, set.zone.value_or(TimeZone())),
                    std::back_inserter(set.problems));
}

MetricChoices decode_metrics(json::Value metrics) {
  MetricChoices choices;
  for (const char* type : {"counters", "gauges", "histograms"}) {
    for (const auto& [name, entry] : metrics[type].members()) {
      std::set<double> bounds;
      for (const json::Value bound : entry["buckets"].items()) {
        if (const auto number = quantity_of(bound); number && bounds.size() < max_buckets) {
          bounds.insert(static_cast<double>(*number));
        }
      }
      choices[std::string(name)] = {k8s::decode_texts(entry["labels"]),
                                    {bounds.begin(), bounds.end()}};
    }
  }
  return choices;
}

SetStatus decode_status(json::Value status) {
  const auto count = [&](const char* name) { return k8s::decode_count(status[name]).value_or(0); };
  return {status["phase"].text(),
          {count("pendingEphemeralRunners"), count("runningEphemeralRunners"),
           count("failedEphemeralRunners")}};
}

void read_annotations(json::Value annotations, Set& set) {
  const std::string session = annotations[annotation::session].text();
  set.record = {
      github::ScaleSetId(parse_integer(annotations[annotation::set_id].text()).value_or(0)),
      github::ScaleSetName(annotations[annotation::set_name].text()),
      github::GroupName(annotations[annotation::group_name].text()),
      github::SessionId(github::is_valid_name(session) ? session : "")};
  for (const auto& [name, resource] : chart_object_kinds) {
    if (const std::string object = annotations[name].text(); k8s::is_valid_name(object)) {
      set.chart_objects.emplace_back(resource, object);
    }
  }
  read_schedule(annotations, set);
}

}  // namespace

Set decode_set(const Settings& settings, json::Value object) {
  const json::Value spec = object["spec"];
  Set set;
  k8s::decode_metadata(object, set, {});
  read_pool(object, set);
  read_annotations(object["metadata"]["annotations"], set);
  k8s::Labels ours = k8s::decode_own_annotations(object);
  set.tuning = scaling::read_tuning(ours, set.problems);
  set.experience = std::move(ours[std::string(scaling::experience_annotation)]);
  set.endpoint = decode_endpoint(settings, set.key.ns, spec);
  set.identity = decode_identity(set.key.name, spec);
  set.min_runners = std::max(0, k8s::decode_count(spec["minRunners"]).value_or(0));
  if (const auto most = k8s::decode_count(spec["maxRunners"])) {
    set.max_runners = std::max(0, *most);
  }
  if (set.min_runners > set.max_runners.value_or(set.min_runners)) {
    set.problems.emplace_back("minRunners is above maxRunners, which wins");
  }
  set.spec = json::Text(spec).str();
  set.hash = hash_of_runner(spec, spec["template"]);
  set.labels = k8s::decode_labels(object["metadata"]["labels"]);
  if (spec["listenerMetrics"].present()) {
    set.metrics = decode_metrics(spec["listenerMetrics"]);
  }
  for (const auto& [name, value] : spec.members()) {
    if (name == "autoscalingListener" ||
        (name.starts_with("listener") && name != "listenerMetrics")) {
      set.listener_fields.emplace_back(name);
    }
  }
  set.fault = fault_of(set, spec);
  set.status = decode_status(object["status"]);
  return set;
}

Revision decode_revision(json::Value object) {
  Revision revision;
  k8s::decode_metadata(object, revision, {&set_resource, 1});
  revision.version_of_runners = version_in(object, object["spec"]["ephemeralRunnerSpec"]);
  revision.replicas = k8s::decode_count(object["spec"]["replicas"]).value_or(0);
  revision.status = decode_status(object["status"]);
  return revision;
}

Runner decode_runner(const Settings& settings, json::Value object) {
  const json::Value spec = object["spec"];
  const json::Value status = object["status"];
  Runner runner;
  k8s::decode_metadata(object, runner, {&revision_resource, 1});
  runner.endpoint = decode_endpoint(settings, runner.key.ns, spec);
  runner.made_from = version_in(object, spec);
  runner.has_hooks = named(named(spec["spec"]["containers"], runner_container)["env"],
                           "ACTIONS_RUNNER_CONTAINER_HOOKS")
                         .present();
  RunnerPod marked;
  read_marks(object, marked);
  if (marked.marks != Marks()) {
    runner.marks = marked.marks;
  }
  runner.status = {.phase = status["phase"].text(),
                   .ready = status["ready"].boolean() == true,
                   .message = status["message"].text(),
                   .id = github::RunnerId(status["runnerId"].integer().value_or(0)),
                   .job = {github::JobUuid(status["jobId"].text()),
                           github::RequestId(status["jobRequestId"].integer().value_or(0)),
                           github::RunId(status["workflowRunId"].integer().value_or(0)),
                           status["jobRepositoryName"].text(), status["jobWorkflowRef"].text(),
                           status["jobDisplayName"].text()}};
  return runner;
}

Pod decode_pod(json::Value object) {
  constexpr std::int64_t outdated_exit_code = 7;
  const json::Value status = object["status"];
  Pod pod;
  k8s::decode_metadata(object, pod, {&runner_resource, 1});
  read_pod(object, {.runner = runner_container, .needed = "dind"}, pod);
  pod.runner_name = github::RunnerName(pod.key.name.str());
  pod.phase = status["phase"].text();
  const json::Value exit =
      named(status["containerStatuses"], runner_container)["state"]["terminated"];
  if (exit["exitCode"].integer() == outdated_exit_code) {
    pod.ending += ", which means that GitHub no longer takes this version: update the image";
  }
  return pod;
}

ManagerPod decode_manager(json::Value object) {
  constexpr std::string_view flag = "--watch-single-namespace=";
  constexpr std::size_t max_host_length = 63;
  const json::Value spec = object["spec"];
  const json::Value container = named(spec["containers"], "manager");
  auto pod = k8s::with_metadata<ManagerPod>(object);
  pod.has_ended = has_exited(object["status"], "") || !container.present();
  pod.host = spec["hostNetwork"].boolean() == true ? spec["nodeName"].text()
                                                   : pod.key.name.str().substr(0, max_host_length);
  pod.image = container["image"].text();
  for (const std::string& argument : k8s::decode_texts(container["args"])) {
    if (argument.starts_with(flag)) {
      pod.watches = k8s::Namespace(argument.substr(flag.size()));
    }
  }
  return pod;
}

ArcListener decode_listener(json::Value object) {
  const json::Value spec = object["spec"];
  ArcListener listener;
  k8s::decode_metadata(object, listener, {});
  listener.set = {k8s::Namespace(spec["autoscalingRunnerSetNamespace"].text()),
                  k8s::ObjectName(spec["autoscalingRunnerSetName"].text())};
  listener.revision = k8s::ObjectName(spec["ephemeralRunnerSetName"].text());
  return listener;
}

}  // namespace autoscaler::runners::scale_set
