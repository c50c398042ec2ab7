#include "k8s/codec.h"

#include <algorithm>
#include <limits>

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

template <typename View>
View with_metadata(json::Value object) {
  const json::Value metadata = object["metadata"];
  View view;
  view.key = key_of(object);
  view.uid = Uid(metadata["uid"].text());
  view.version = version_of(object);
  view.generation = metadata["generation"].integer().value_or(0);
  view.created = time_of(metadata["creationTimestamp"]).value_or(Timestamp());
  view.deleting = metadata["deletionTimestamp"].present();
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

// The two kinds keep the runner's settings and the pod's in different places.
Target decode_target(json::Value object, json::Value runner, json::Value pod) {
  auto target = with_metadata<Target>(object);
  target.replicas = count_of(object["spec"]["replicas"]);
  target.effective_time = time_of(object["spec"]["effectiveTime"]);
  target.ephemeral = runner["ephemeral"].boolean().value_or(true);
  target.enterprise = runner["enterprise"].text();
  target.organization = runner["organization"].text();
  target.repository = runner["repository"].text();
  target.group = runner["group"].text();
  for (const json::Value label : runner["labels"].items()) {
    target.labels.push_back(label.text());
  }
  target.node_os = node_label(pod["nodeSelector"], "os");
  target.node_architecture = node_label(pod["nodeSelector"], "arch");
  target.names_its_runners =
      sets_runner_name(runner) || std::ranges::any_of(pod["containers"].items(), sets_runner_name);
  return target;
}

// Leaves the patch's metadata object open.
void begin_patch(json::Writer& patch, const ResourceVersion& version) {
  patch.begin_object().key("metadata").begin_object().key("resourceVersion").string(version.str());
}

void write_time(json::Writer& out, std::string_view name, std::optional<Timestamp> time) {
  if (time) {
    out.key(name).string(format_timestamp(*time));
  }
}

}  // namespace

ObjectKey key_of(json::Value object) {
  const json::Value metadata = object["metadata"];
  return {Namespace(metadata["namespace"].text()), ObjectName(metadata["name"].text())};
}

ResourceVersion version_of(json::Value object) {
  return ResourceVersion(object["metadata"]["resourceVersion"].text());
}

Hra decode_hra(json::Value object) {
  auto hra = with_metadata<Hra>(object);
  for (const auto& [name, value] : object["metadata"]["annotations"].members()) {
    hra.annotation_bytes += name.size() + value.string().value_or("").size();
    if (name.starts_with(annotation_prefix)) {
      hra.annotations.emplace(name.substr(annotation_prefix.size()), value.text());
    }
  }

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
  hra.has_metrics = !spec["metrics"].items().empty();
  hra.has_schedules = !spec["scheduledOverrides"].items().empty();
  for (const json::Value entry : spec["capacityReservations"].items()) {
    hra.reservations.push_back({.name = entry["name"].text(),
                                .replicas = count_of(entry["replicas"]).value_or(0),
                                .effective_time = time_of(entry["effectiveTime"]),
                                .expiration_time = time_of(entry["expirationTime"])});
  }

  const json::Value status = object["status"];
  hra.status = {count_of(status["desiredReplicas"]), time_of(status["lastSuccessfulScaleOutTime"])};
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

std::string reservations_patch(const ResourceVersion& version,
                               std::span<const Reservation> reservations,
                               const std::optional<AnnotationChange>& annotation) {
  json::Writer patch;
  begin_patch(patch, version);
  if (annotation) {
    patch.key("annotations").begin_object();
    patch.key(fmt::format("{}{}", annotation_prefix, annotation->name));
    annotation->value.empty() ? patch.null() : patch.string(annotation->value);
    patch.end_object();
  }
  patch.end_object().key("spec").begin_object().key("capacityReservations");
  if (reservations.empty()) {
    patch.null();
  } else {
    patch.begin_array();
    for (const Reservation& reservation : reservations) {
      patch.begin_object();
      if (!reservation.name.empty()) {
        patch.key("name").string(reservation.name);
      }
      patch.key("replicas").integer(reservation.replicas);
      write_time(patch, "effectiveTime", reservation.effective_time);
      write_time(patch, "expirationTime", reservation.expiration_time);
      patch.end_object();
    }
    patch.end_array();
  }
  return patch.end_object().end_object().str();
}

std::string status_patch(const ResourceVersion& version, const HraStatus& status) {
  json::Writer patch;
  begin_patch(patch, version);
  patch.end_object().key("status").begin_object();
  if (status.desired_replicas) {
    patch.key("desiredReplicas").integer(*status.desired_replicas);
  }
  write_time(patch, "lastSuccessfulScaleOutTime", status.last_scale_out);
  return patch.end_object().end_object().str();
}

std::string replicas_patch(const ResourceVersion& version, int replicas,
                           std::optional<Timestamp> effective_time) {
  json::Writer patch;
  begin_patch(patch, version);
  patch.end_object().key("spec").begin_object().key("replicas").integer(replicas);
  write_time(patch, "effectiveTime", effective_time);
  return patch.end_object().end_object().str();
}

}  // namespace autoscaler::k8s
