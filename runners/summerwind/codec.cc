#include "runners/summerwind/codec.h"

#include "common/formats/json_text.h"
#include "k8s/codec.h"
#include "runners/summerwind/render/content.h"
#include "runners/summerwind/render/pod.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::runners::summerwind {
namespace {

// Ten times what a runner group may have. It bounds what a slip of the hand can cost.
constexpr std::int64_t max_replicas = 100'000;
// Comparing a template takes far more memory than its text.
constexpr std::size_t max_template_bytes = 256UL * 1024;

int count_of(json::Value value, int fallback = 0) {
  return static_cast<int>(
      std::clamp<std::int64_t>(value.integer().value_or(fallback), 0, max_replicas));
}

json::Value named(json::Value list, std::string_view name, std::string_view field = "name") {
  // Of two variables with one name, the later counts.
  json::Value last;
  for (const json::Value item : list.items()) {
    last = item[field].string() == name ? item : last;
  }
  return last;
}

template <typename View>
View with_metadata(json::Value object) {
  const json::Value metadata = object["metadata"];
  View view;
  k8s::decode_metadata(object, view, owner_resources);
  if (const json::Value retired = metadata["annotations"][annotation::retired]; retired.present()) {
    view.retired = k8s::decode_time(retired).value_or(view.created);
  }
  view.hash_label = Hash(metadata["labels"][label::template_hash].text());
  return view;
}

RegistrationScope registration_of(const k8s::Namespace& ns, github::Scope scope,
                                  const std::string& secret) {
  return {
      ns, std::move(scope),
      secret.empty() ? std::nullopt : std::optional(k8s::ObjectKey{ns, k8s::ObjectName(secret)})};
}

Template make_template(const k8s::Namespace& ns, json::Value metadata, const json::Text& spec_text,
                       bool is_runner_set) {
  const json::Document document = spec_text.parsed();
  const json::Value spec = document.root();
  Template source{.is_runner_set = is_runner_set,
                  .labels = k8s::decode_labels(metadata["labels"]),
                  .annotations = k8s::decode_labels(metadata["annotations"]),
                  .spec = spec_text.str(),
                  .ephemeral = spec["ephemeral"].boolean().value_or(true)};
  // These tell of one object, and must not pass to what is made from it.
  std::erase_if(source.annotations, [](const auto& each) {
    return each.first.starts_with(annotation::state_prefix) ||
           each.first == "kubectl.kubernetes.io/last-applied-configuration";
  });
  if (source.spec.size() > max_template_bytes) {
    return {.spec = "{}", .fault = "it is larger than 256 KiB"};
  }
  source.hash = hash_of(source, spec);
  const auto scope = scaling::scope_named(spec["repository"].text(), spec["organization"].text(),
                                          spec["enterprise"].text());
  if (scope) {
    source.registration =
        registration_of(ns, *scope, spec["githubAPICredentialsFrom"]["secretRef"]["name"].text());
  }
  source.fault = scope ? fault_in(spec, is_runner_set) : "it " + scope.error().message;
  return source;
}

// A variable's value as the container gets it, where the pod's own fields settle that.
std::optional<std::string> resolve(json::Value pod, json::Value env, std::string_view name) {
  std::map<std::string, std::optional<std::string>, std::less<>> known;
  for (const json::Value variable : env.items()) {
    std::optional<std::string> value = variable["value"].text();
    if (variable["valueFrom"].present()) {
      const auto path = split(variable["valueFrom"]["fieldRef"]["fieldPath"].text(), '.');
      const auto field = path.size() == 2 ? pod[path[0]][path[1]].string() : std::nullopt;
      value = field ? std::optional(std::string(*field)) : std::nullopt;
    }
    for (std::size_t at = 0; value && (at = value->find("$(", at)) != std::string::npos;) {
      const std::size_t end = value->find(')', at);
      const auto other = known.find(value->substr(at + 2, end - at - 2));
      if (end == std::string::npos || other == known.end() || !other->second ||
          value->size() + other->second->size() > 2 * k8s::max_name_length) {
        value.reset();
      } else {
        value->replace(at, end - at + 1, *other->second);
        at += other->second->size();
      }
    }
    known[variable["name"].text()] = std::move(value);
  }
  const auto found = known.find(name);
  return found != known.end() ? found->second : std::nullopt;
}

void read_environment(json::Value object, Pod& pod) {
  const json::Value env = named(object["spec"]["containers"], runner_container)["env"];
  const auto value = [&](std::string_view name) { return named(env, name)["value"].text(); };
  if (const auto scope = scaling::scope_named(value("RUNNER_REPO"), value("RUNNER_ORG"),
                                              value("RUNNER_ENTERPRISE"))) {
    pod.registration = registration_of(
        pod.key.ns, *scope, object["metadata"]["annotations"][annotation::credentials].text());
  }
  pod.runner_name = github::RunnerName(resolve(object, env, "RUNNER_NAME").value_or(""));
  pod.ephemeral = value("RUNNER_EPHEMERAL") == "true";
  pod.reads_our_secret = named(env, "RUNNER_TOKEN")["valueFrom"]["secretKeyRef"]["name"].string() ==
                         suffixed(pod.key, secret_suffix).name.str();
  pod.has_hooks = named(env, "ACTIONS_RUNNER_CONTAINER_HOOKS").present();
  pod.start_delay = std::chrono::seconds(std::clamp<std::int64_t>(
      parse_integer(value("STARTUP_DELAY_IN_SECONDS")).value_or(0), 0, 24h / 1s));
}

// Why a pod that has not begun to run is held up, or "".
std::string trouble_of(json::Value status) {
  const auto described = [](json::Value state) {
    return state["message"].text().empty()
               ? state["reason"].text()
               : state["reason"].text() + ": " + state["message"].text();
  };
  for (const json::Value condition : status["conditions"].items()) {
    if (condition["type"].string() == "PodScheduled" && condition["status"].string() == "False") {
      return described(condition);
    }
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json::Value container : status[list].items()) {
      if (const json::Value waiting = container["state"]["waiting"]; waiting.present()) {
        return described(waiting);
      }
    }
  }
  return status["phase"].string() == "Pending" ? "Pending" : "";
}

std::string ending_of(json::Value status, json::Value exit) {
  std::vector<std::string> parts{status["reason"].text(), status["message"].text()};
  if (exit.present()) {
    parts.insert(parts.end(), {fmt::format("exit code {}", exit["exitCode"].integer().value_or(0)),
                               exit["reason"].text(), exit["message"].text()});
  }
  std::erase(parts, "");
  return printable(parts.empty() ? status["phase"].text() : join(parts, ", "), 400);
}

void read_progress(json::Value object, Pod& pod) {
  const json::Value status = object["status"];
  const json::Value state = named(status["containerStatuses"], runner_container)["state"];
  const json::Value exit = state["terminated"];
  const scaling::RunnerState summary = decode_runner_state(object);
  pod.status = {.phase = status["phase"].text(),
                .ready = named(status["conditions"], "Ready", "type")["status"].string() == "True",
                .reason = status["reason"].text(),
                .message = status["message"].text()};
  // A sidecar that cannot start keeps the pod Pending, though its runner may take a job.
  if (state["running"].present() || exit.present() ||
      (pod.status.phase == "Running" && !state["waiting"].present())) {
    pod.started = k8s::decode_time((exit.present() ? exit : state["running"])["startedAt"])
                      .value_or(k8s::decode_time(status["startTime"]).value_or(pod.created));
  }
  // The grace period becomes 0 once the kubelet is done with the pod, or is overruled.
  pod.stopped = summary.stopped || object["metadata"]["deletionGracePeriodSeconds"].integer() == 0;
  if (exit.present() ? exit["exitCode"].integer() == 0 : pod.status.phase == "Succeeded") {
    const auto finished = k8s::decode_time(exit["finishedAt"]);
    pod.ran_for = finished && pod.started ? *finished - *pod.started : 0s;
  }
  pod.ending = pod.stopped ? ending_of(status, exit) : "";
  pod.trouble = printable(summary.trouble, 400);
  pod.refused_removal = summary.refused_removal;
}

}  // namespace

Workload decode_workload(json::Value object, Kind kind,
                         std::span<const github::Label> common_labels) {
  auto workload = with_metadata<Workload>(object);
  const json::Value spec = object["spec"];
  workload.kind = kind;
  workload.replicas = count_of(spec["replicas"], 1);
  workload.effective_time = k8s::decode_time(spec["effectiveTime"]);
  workload.selector = json::Text(spec["selector"]).str();

  const json::Value settings = kind == kinds::runner_set ? spec : spec["template"]["spec"];
  json::Object runner = json::object_of(settings);
  runner.erase("replicas");
  runner.erase("effectiveTime");
  if (kind != kinds::replica_set && !common_labels.empty()) {
    json::Array labels = json::array_of(settings["labels"]);
    std::ranges::transform(common_labels, std::back_inserter(labels), &github::Label::str);
    runner["labels"] = labels;
  }
  workload.source = make_template(workload.key.ns, spec["template"]["metadata"], runner,
                                  kind == kinds::runner_set);
  if (const json::Value status = object["status"]; status["replicas"].present()) {
    workload.status = {count_of(status["replicas"]), count_of(status["readyReplicas"]),
                       count_of(status["updatedReplicas"]), count_of(status["desiredReplicas"])};
  }
  return workload;
}

Runner decode_runner(json::Value object) {
  auto runner = with_metadata<Runner>(object);
  runner.source = make_template(runner.key.ns, object["metadata"], object["spec"], false);
  const json::Value status = object["status"];
  runner.status = {status["phase"].text(), status["ready"].boolean().value_or(false),
                   status["reason"].text(), status["message"].text()};
  return runner;
}

StatefulSet decode_stateful_set(json::Value object) {
  auto set = with_metadata<StatefulSet>(object);
  set.adopted_as = Hash(object["metadata"]["annotations"][annotation::adopted_as].text());
  set.spec = set.adopted_as.empty() ? json::Text(object["spec"]).str() : "";
  return set;
}

Pod decode_pod(json::Value object) {
  auto pod = with_metadata<Pod>(object);
  read_environment(object, pod);
  read_progress(object, pod);
  const json::Value annotations = object["metadata"]["annotations"];
  if (const auto id = parse_integer(annotations[annotation::id].text())) {
    pod.id = github::RunnerId(*id);
  }
  pod.unregistered = annotations[annotation::unregistered].present();
  return pod;
}

scaling::RunnerState decode_runner_state(json::Value pod_or_runner) {
  const json::Value status = pod_or_runner["status"];
  // A sidecar can keep the pod Running after its runner has exited.
  const bool exited =
      std::ranges::any_of(status["containerStatuses"].items(), [](json::Value each) {
        return each["name"].string() == runner_container && each["state"]["terminated"].present();
      });
  const json::Value annotations = pod_or_runner["metadata"]["annotations"];
  return {.name = k8s::key_of(pod_or_runner).name,
          .stopped = exited || status["phase"].string() == "Succeeded" ||
                     status["phase"].string() == "Failed",
          .refused_removal = !annotations[annotation::refused].text().empty(),
          .trouble = trouble_of(status)};
}

TokenSecret decode_token_secret(json::Value object) {
  auto secret = with_metadata<TokenSecret>(object);
  secret.renew_at = k8s::decode_time(object["metadata"]["annotations"][annotation::renew_at])
                        .value_or(Timestamp());
  return secret;
}

VolumeClaim decode_volume_claim(json::Value object) {
  auto claim = with_metadata<VolumeClaim>(object);
  claim.holder = k8s::ObjectName(object["metadata"]["labels"][label::claim_holder].text());
  // A claim can name any volume, but is bound only to its own.
  if (object["status"]["phase"].string() == "Bound") {
    claim.volume = k8s::ObjectName(object["spec"]["volumeName"].text());
  }
  return claim;
}

Volume decode_volume(json::Value object) {
  Volume volume;
  k8s::decode_metadata(object, volume);
  volume.released = object["status"]["phase"].string() == "Released";
  volume.retained = object["spec"]["persistentVolumeReclaimPolicy"].string() == "Retain";
  return volume;
}

}  // namespace autoscaler::runners::summerwind
