#pragma once

#include "k8s/controller/writer.h"
#include "k8s/referenced.h"
#include "runners/gitlab_runner/controllers/event_recorder.h"
#include "runners/gitlab_runner/inventory.h"
#include "scaling/manager.h"

namespace autoscaler::runners::gitlab_runner {

// What the controllers of GitLab's pools share. All of these must outlive them.
struct Parts {
  Duration period() const { return manager.settings().sync_period; }
  k8s::Writer::Written may_adopt(const Pool& pool) const {
    return k8s::confirm_owner(&manager.kubernetes(), pool.kind->resource, pool.key, pool.uid);
  }

  Loop& loop;
  scaling::Manager& manager;
  const Settings& settings;
  Inventory& inventory;
  k8s::Gate& gate;
  k8s::Writer& writer;
  EventRecorder& events;
};

}  // namespace autoscaler::runners::gitlab_runner
