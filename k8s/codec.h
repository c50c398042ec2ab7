#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/formats/json.h"
#include "k8s/resources.h"

// Between JSON and the typed views. Decoding cannot fail: a field of the wrong type counts as
// absent, so that one odd object never stops a watch.
namespace autoscaler::k8s {

ObjectKey key_of(json::Value object);
ResourceVersion version_of(json::Value object);
void decode_metadata(json::Value object, Object& into);

Hra decode_hra(json::Value object);
Target decode_runner_deployment(json::Value object);
Target decode_runner_set(json::Value object);
Pod decode_pod(json::Value object);
RunnerState decode_runner_state(json::Value pod_or_runner);
NamespaceView decode_namespace(json::Value object);
Budget decode_budget(json::Value object);
SecretData decode_secret(json::Value object);

// A map of strings, such as an object's labels.
Labels decode_labels(json::Value map);

// Each of these is a merge patch of only the named fields, which applies only if the object is
// still at the version given.

struct AnnotationChange {
  std::string_view name;  // Without annotation_prefix.
  std::string value;      // Empty to remove it.
};

std::string reservations_patch(const ResourceVersion& version,
                               std::span<const Reservation> reservations,
                               const std::optional<AnnotationChange>& annotation);
std::string version_patch(const ResourceVersion& version);  // It changes nothing.
std::string annotation_patch(const ResourceVersion& version, const AnnotationChange& annotation);
std::string status_patch(const ResourceVersion& version, const HraStatus& status);
std::string budget_status_patch(const ResourceVersion& version, const BudgetStatus& status);
std::string replicas_patch(const ResourceVersion& version, int replicas,
                           std::optional<Timestamp> effective_time);

}  // namespace autoscaler::k8s
