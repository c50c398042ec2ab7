#include "k8s/codec.h"

#include <algorithm>
#include <limits>

#include "common/formats/base64.h"

namespace autoscaler::k8s {
namespace {

// The schemas put no bound on integers.
std::optional<int> count_of(json::Value value) {
  const auto number = value.integer();
  if (!number) {
    return std::nullopt;
  }
  using Limits = std::numeric_limits<int>;
  return static_cast<int>(std::clamp<std::int64_t>(*number, Limits::min(), Limits::max()));
}

std::optional<Timestamp> time_of(json::Value value) {
  return parse_timestamp(value.string().value_or(""));
}

std::vector<std::string> texts_of(json::Value array) {
  std::vector<std::string> texts;
  std::ranges::transform(array.items(), std::back_inserter(texts), &json::Value::text);
  return texts;
}

template <typename View>
View with_metadata(json::Value object) {
  View view;
  decode_metadata(object, view);
  return view;
}

std::string node_label(json::Value selector, const std::string& name) {
  const json::Value current = selector["kubernetes.io/" + name];
  return (current.present() ? current : selector["beta.kubernetes.io/" + name]).text();
}

bool sets_runner_name(json::Value holder) {
  return std::ranges::any_of(holder["env"].items(), [](json::Value variable) {
    return variable["name"].string() == "RUNNER_NAME";
  });
}

std::string other_manager_of_replicas(json::Value object) {
  std::string manager;
  for (const json::Value entry : object["metadata"]["managedFields"].items()) {
    if (entry["fieldsV1"]["f:spec"]["f:replicas"].present()) {
      if (entry["manager"].string() == field_manager) {
        return "";
      }
      manager = entry["manager"].text();
    }
  }
  return manager;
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

// The two kinds keep the runner's settings and the pod's in different places.
Target decode_target(json::Value object, json::Value runner, json::Value pod) {
  auto target = with_metadata<Target>(object);
  target.replicas = count_of(object["spec"]["replicas"]);
  target.replicas_manager = other_manager_of_replicas(object);
  target.effective_time = time_of(object["spec"]["effectiveTime"]);
  target.ephemeral = runner["ephemeral"].boolean().value_or(true);
  target.enterprise = runner["enterprise"].text();
  target.organization = runner["organization"].text();
  target.repository = runner["repository"].text();
  target.group = runner["group"].text();
  target.labels = texts_of(runner["labels"]);
  target.node_os = node_label(pod["nodeSelector"], "os");
  target.node_architecture = node_label(pod["nodeSelector"], "arch");
  target.names_its_runners =
      sets_runner_name(runner) || std::ranges::any_of(pod["containers"].items(), sets_runner_name);
  return target;
}

Metric decode_metric(json::Value metric) {
  return {.type = metric["type"].text(),
          .repository_names = texts_of(metric["repositoryNames"]),
          .scale_up_threshold = metric["scaleUpThreshold"].text(),
          .scale_down_threshold = metric["scaleDownThreshold"].text(),
          .scale_up_factor = metric["scaleUpFactor"].text(),
          .scale_down_factor = metric["scaleDownFactor"].text(),
          .scale_up_adjustment = count_of(metric["scaleUpAdjustment"]).value_or(0),
          .scale_down_adjustment = count_of(metric["scaleDownAdjustment"]).value_or(0)};
}

ScheduledOverride decode_override(json::Value entry) {
  return {.start = time_of(entry["startTime"]),
          .end = time_of(entry["endTime"]),
          .min_replicas = count_of(entry["minReplicas"]),
          .frequency = entry["recurrenceRule"]["frequency"].text(),
          .until = time_of(entry["recurrenceRule"]["untilTime"])};
}

// The schema allows no other name.
Selector::Operator operator_named(const std::string& name) {
  if (name == "NotIn") {
    return Selector::Operator::not_in;
  }
  if (name == "Exists") {
    return Selector::Operator::exists;
  }
  return name == "DoesNotExist" ? Selector::Operator::does_not_exist : Selector::Operator::in;
}

Selector decode_selector(json::Value value) {
  Selector selector;
  for (const auto& [key, label] : decode_labels(value["matchLabels"])) {
    selector.requirements.push_back({.key = key, .values = {label}});
  }
  for (const json::Value each : value["matchExpressions"].items()) {
    selector.requirements.push_back(
        {each["key"].text(), operator_named(each["operator"].text()), texts_of(each["values"])});
  }
  return selector;
}

}  // namespace

ObjectKey key_of(json::Value object) {
  const json::Value metadata = object["metadata"];
  return {Namespace(metadata["namespace"].text()), ObjectName(metadata["name"].text())};
}

ResourceVersion version_of(json::Value object) {
  return ResourceVersion(object["metadata"]["resourceVersion"].text());
}

void decode_metadata(json::Value object, Object& into) {
  const json::Value metadata = object["metadata"];
  into = {.key = key_of(object),
          .uid = Uid(metadata["uid"].text()),
          .version = version_of(object),
          .generation = metadata["generation"].integer().value_or(0),
          .created = time_of(metadata["creationTimestamp"]).value_or(Timestamp()),
          .deleting = metadata["deletionTimestamp"].present()};
}

Hra decode_hra(json::Value object) {
  auto hra = with_metadata<Hra>(object);
  for (const auto& [name, value] : object["metadata"]["annotations"].members()) {
    hra.annotation_bytes += name.size() + value.string().value_or("").size();
    if (name.starts_with(annotation_prefix) && value.present()) {
      hra.annotations.emplace(name.substr(annotation_prefix.size()), value.text());
    }
  }

  hra.labels = decode_labels(object["metadata"]["labels"]);

  const json::Value spec = object["spec"];
  const json::Value target = spec["scaleTargetRef"];
  if (target["kind"].string() == name_of(TargetKind::runner_set)) {
    hra.target.kind = TargetKind::runner_set;
  }
  hra.target.key = {hra.key.ns, ObjectName(target["name"].text())};
  hra.min_replicas = count_of(spec["minReplicas"]);
  hra.max_replicas = count_of(spec["maxReplicas"]);
  if (const auto delay = count_of(spec["scaleDownDelaySecondsAfterScaleOut"])) {
    hra.scale_down_delay = std::chrono::seconds(*delay);
  }
  for (const json::Value trigger : spec["scaleUpTriggers"].items()) {
    if (!hra.job_trigger && trigger["githubEvent"]["workflowJob"].present()) {
      hra.job_trigger = Hra::JobTrigger{trigger["duration"].text()};
    }
  }
  std::ranges::transform(spec["metrics"].items(), std::back_inserter(hra.metrics), decode_metric);
  std::ranges::transform(spec["scheduledOverrides"].items(), std::back_inserter(hra.schedules),
                         decode_override);
  if (std::string name = spec["githubAPICredentialsFrom"]["secretRef"]["name"].text();
      !name.empty()) {
    hra.credentials = {hra.key.ns, ObjectName(std::move(name))};
  }
  for (const json::Value entry : spec["capacityReservations"].items()) {
    hra.reservations.push_back({.name = entry["name"].text(),
                                .replicas = count_of(entry["replicas"]).value_or(0),
                                .effective_time = time_of(entry["effectiveTime"]),
                                .expiration_time = time_of(entry["expirationTime"])});
  }

  const json::Value status = object["status"];
  hra.status = {count_of(status["desiredReplicas"]), time_of(status["lastSuccessfulScaleOutTime"]),
                status["scheduledOverridesSummary"].text()};
  return hra;
}

Target decode_runner_deployment(json::Value object) {
  const json::Value runner = object["spec"]["template"]["spec"];
  return decode_target(object, runner, runner);
}

Target decode_runner_set(json::Value object) {
  return decode_target(object, object["spec"], object["spec"]["template"]["spec"]);
}

Pod decode_pod(json::Value object) {
  auto pod = with_metadata<Pod>(object);
  for (const TargetKind kind : target_kinds) {
    if (const json::Value name = object["metadata"]["labels"][pod_label_of(kind)]; name.present()) {
      pod.target = TargetRef{kind, {pod.key.ns, ObjectName(name.text())}};
    }
  }
  return pod;
}

RunnerState decode_runner_state(json::Value pod_or_runner) {
  const json::Value status = pod_or_runner["status"];
  // A sidecar can keep the pod Running after its runner has exited.
  const bool exited =
      std::ranges::any_of(status["containerStatuses"].items(), [](json::Value each) {
        return each["name"].string() == "runner" && each["state"]["terminated"].present();
      });
  const json::Value annotations = pod_or_runner["metadata"]["annotations"];
  return {.name = key_of(pod_or_runner).name,
          .stopped = exited || status["phase"].string() == "Succeeded" ||
                     status["phase"].string() == "Failed",
          .refused_removal =
              !annotations["actions-runner/unregistration-failure-message"].text().empty(),
          .trouble = trouble_of(status)};
}

NamespaceView decode_namespace(json::Value object) {
  auto view = with_metadata<NamespaceView>(object);
  view.labels = decode_labels(object["metadata"]["labels"]);
  return view;
}

Budget decode_budget(json::Value object) {
  auto budget = with_metadata<Budget>(object);
  budget.concurrent = count_of(object["spec"]["concurrent"]).value_or(0);
  budget.selector = decode_selector(object["spec"]["selector"]);
  budget.namespace_selector = decode_selector(object["spec"]["namespaceSelector"]);
  if (const json::Value status = object["status"]; status.present()) {
    budget.status = {status["used"].integer().value_or(0), status["waiting"].integer().value_or(0),
                     status["pools"].integer().value_or(0)};
  }
  return budget;
}

SecretData decode_secret(json::Value object) {
  SecretData data;
  for (const auto& [key, value] : object["data"].members()) {
    data.emplace(key, Secret(decode_base64(value.text()).value_or("")));
  }
  return data;
}

Labels decode_labels(json::Value map) {
  Labels labels;
  for (const auto& [key, value] : map.members()) {
    labels.emplace(key, value.text());
  }
  return labels;
}

}  // namespace autoscaler::k8s
