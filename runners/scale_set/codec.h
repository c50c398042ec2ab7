// From JSON to the views. What is wrong with an object goes into its view, as a fault.
#pragma once

#include "common/formats/json_text.h"
#include "runners/scale_set/settings.h"
#include "runners/scale_set/views.h"

namespace autoscaler::runners::scale_set {

Set decode_set(const Settings& settings, json::Value object);
Revision decode_revision(json::Value object);
Runner decode_runner(const Settings& settings, json::Value object);
Pod decode_pod(json::Value object);
ManagerPod decode_manager(json::Value object);
ArcListener decode_listener(json::Value object);

}  // namespace autoscaler::runners::scale_set
