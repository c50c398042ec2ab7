#include "scaling/hra/codec.h"

#include <algorithm>

#include "k8s/codec.h"
#include "scaling/schedule_codec.h"

namespace autoscaler::scaling::hra {
namespace {

Metric decode_metric(json::Value metric) {
  return {.type = metric["type"].text(),
          .repository_names = k8s::decode_texts(metric["repositoryNames"]),
          .scale_up_threshold = metric["scaleUpThreshold"].text(),
          .scale_down_threshold = metric["scaleDownThreshold"].text(),
          .scale_up_factor = metric["scaleUpFactor"].text(),
          .scale_down_factor = metric["scaleDownFactor"].text(),
          .scale_up_adjustment = k8s::decode_count(metric["scaleUpAdjustment"]).value_or(0),
          .scale_down_adjustment = k8s::decode_count(metric["scaleDownAdjustment"]).value_or(0)};
}

}  // namespace

Hra decode_hra(json::Value object) {
  auto hra = k8s::with_metadata<Hra>(object);
  for (const auto& [name, value] : object["metadata"]["annotations"].members()) {
    hra.annotation_bytes += name.size() + value.string().value_or("").size();
  }
  hra.annotations = k8s::decode_own_annotations(object);
  hra.labels = k8s::decode_labels(object["metadata"]["labels"]);

  const json::Value spec = object["spec"];
  const json::Value target = spec["scaleTargetRef"];
  hra.target.key = {hra.key.ns, k8s::ObjectName(target["name"].text())};
  hra.min_replicas = k8s::decode_count(spec["minReplicas"]);
  hra.max_replicas = k8s::decode_count(spec["maxReplicas"]);
  if (const auto delay = k8s::decode_count(spec["scaleDownDelaySecondsAfterScaleOut"])) {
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
    hra.credentials = {hra.key.ns, k8s::ObjectName(std::move(name))};
  }
  for (const json::Value entry : spec["capacityReservations"].items()) {
    hra.reservations.push_back({.name = entry["name"].text(),
                                .replicas = k8s::decode_count(entry["replicas"]).value_or(0),
                                .effective_time = k8s::decode_time(entry["effectiveTime"]),
                                .expiration_time = k8s::decode_time(entry["expirationTime"])});
  }

  const json::Value status = object["status"];
  hra.status = {k8s::decode_count(status["desiredReplicas"]),
                k8s::decode_time(status["lastSuccessfulScaleOutTime"]),
                status["scheduledOverridesSummary"].text()};
  return hra;
}

std::string_view target_kind_in(json::Value hra) {
  return hra["spec"]["scaleTargetRef"]["kind"].string().value_or("");
}

std::string reservations_patch(const k8s::ResourceVersion& version,
                               std::span<const Reservation> reservations,
                               const std::optional<k8s::AnnotationChange>& annotation) {
  json::Writer patch;
  k8s::begin_patch(patch, version);
  if (annotation) {
    k8s::write_annotation(patch, *annotation);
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
      k8s::write_time(patch, "effectiveTime", reservation.effective_time);
      k8s::write_time(patch, "expirationTime", reservation.expiration_time);
      patch.end_object();
    }
    patch.end_array();
  }
  return patch.end_object().end_object().str();
}

std::string status_patch(const k8s::ResourceVersion& version, const HraStatus& status) {
  json::Writer patch;
  k8s::begin_patch(patch, version);
  patch.end_object().key("status").begin_object();
  if (status.desired_replicas) {
    patch.key("desiredReplicas").integer(*status.desired_replicas);
  }
  k8s::write_time(patch, "lastSuccessfulScaleOutTime", status.last_scale_out);
  k8s::write_or_remove(patch, "scheduledOverridesSummary", status.schedule_summary);
  return patch.end_object().end_object().str();
}

}  // namespace autoscaler::scaling::hra
