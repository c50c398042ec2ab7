#pragma once

#include "runners/evryfs/controllers/tracker.h"
#include "runners/evryfs/settings.h"

namespace autoscaler::runners::evryfs {

// What the controllers of these pools share. All of these must outlive them.
struct Parts {
  Loop& loop;
  scaling::Manager& manager;
  const Settings& settings;
  Inventory& inventory;
  Tracker& tracker;
  Lifecycle& lifecycle;
  RunnerLists& lists;
  Access& access;
  k8s::Writer& writer;
  EventRecorder& events;
};

}  // namespace autoscaler::runners::evryfs
