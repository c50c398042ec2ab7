#pragma once

#include <optional>
#include <span>
#include <string>

#include "k8s/patches.h"
#include "scaling/hra/rules/hra.h"

// Between JSON and an HRA. As in k8s/codec.h, decoding cannot fail.
namespace autoscaler::scaling::hra {

// The kind of its target is left to the caller, who knows which there are.
Hra decode_hra(json::Value object);
std::string_view target_kind_in(json::Value hra);

// Each is a merge patch of only the named fields, which applies only to the version given.
std::string reservations_patch(const k8s::ResourceVersion& version,
                               std::span<const Reservation> reservations,
                               const std::optional<k8s::AnnotationChange>& annotation);
std::string status_patch(const k8s::ResourceVersion& version, const HraStatus& status);

}  // namespace autoscaler::scaling::hra
