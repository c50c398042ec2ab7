#pragma once

#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"
#include "scaling/manager.h"
#include "scaling/reports/checkup.h"

// What `doctor` checks of runners. These block on the loop.
namespace autoscaler::runners::summerwind {

// With the controller "runners".
void check_leftovers(scaling::Manager& manager, scaling::Checkup& checkup);
void check_runners(scaling::Manager& manager, const PodDefaults& defaults,
                   scaling::Checkup& checkup);
// Without it: whether anything makes the pods that this service once did.
void check_pod_maker(scaling::Manager& manager, scaling::Checkup& checkup);

// Whether a sound template's way of registering suits its image and its namespace's grant.
void check_way_of_registering(const PoolId& pool, const Template& source,
                              const PodDefaults& defaults, const scaling::Tenancy& tenancy,
                              scaling::Checkup& checkup);

// Of the sound templates: what they may do, and what their jobs can reach.
using Templates = std::map<PoolId, Template>;
void check_access(scaling::Manager& manager, const Templates& templates, scaling::Checkup& checkup);

inline void cannot_check(std::string_view what, const k8s::ApiError& error,
                         scaling::Checkup& checkup) {
  checkup.warn(std::string(what), "they cannot be checked: " + error.message,
               "run this once as an administrator");
}

}  // namespace autoscaler::runners::summerwind
