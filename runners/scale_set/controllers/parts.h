#pragma once

#include "runners/lifecycle/event_recorder.h"
#include "runners/scale_set/controllers/tracker.h"

namespace autoscaler::runners::scale_set {

// What the controllers share. All of it must outlive them.
struct Parts : Tracker::Parts {
  Loop& loop;
  const Settings& settings;
  Tracker& tracker;
  k8s::Writer& writer;
  EventRecorder& events;
};

}  // namespace autoscaler::runners::scale_set
