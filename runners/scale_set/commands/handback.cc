#include "runners/lifecycle/handback.h"

#include "common/async/blocking.h"
#include "runners/scale_set/commands/commands.h"
#include "runners/scale_set/manifests.h"
#include "runners/scale_set/rules/runner_plan.h"

namespace autoscaler::runners::scale_set {
namespace {

// A service that was killed has left it open, and ARC's listener would wait for it to expire.
Task<std::string> close_session(Readers* readers, SetPtr set) {
  const auto connection = co_await readers->connections.connect(set->endpoint);
  if (!connection) {
    co_return connection.error().message;
  }
  const auto closed =
      co_await (*connection)->service.close_session(set->record.id, set->record.session);
  if (!closed) {
    co_return closed.error().message;
  }
  Set::Record record = set->record;
  record.session = {};
  const auto written =
      co_await readers->inventory.sets.patch(set->key, record_patch(*set, record).str());
  co_return written ? "" : written.error().message;
}

}  // namespace

void hand_back_sets(Readers& readers, scaling::Handback& handback) {
  scaling::Manager& manager = readers.manager;
  Inventory& inventory = readers.inventory;
  auto& done = handback.runners;
  if (const auto read = read_the_rest(readers); !read) {
    done.push_back({"scale sets", read.error().message});
    return;
  }
  for (const k8s::ObjectKey& key : inventory.sets.keys()) {
    const SetPtr set = inventory.sets.find(key);
    if (!set) {
      continue;
    }
    auto& result = done.emplace_back(scaling::Handback::Object{pool_id(key).str()});
    if (!set->record.session.empty() && !manager.settings().dry_run) {
      result.error = block_on(manager.loop(), close_session(&readers, set));
    }
    if (!set->labels.contains("app.kubernetes.io/version")) {
      result.advice = "label it app.kubernetes.io/version with ARC's version, or ARC deletes it";
    }
  }
  // ARC removes a runner by the id in its status, which we write only after a moment.
  for (const k8s::ObjectKey& key : inventory.runners.keys()) {
    const RunnerPtr runner = inventory.runners.find(key);
    const PodPtr pod = runner ? inventory.pod_of(*runner) : nullptr;
    if (pod && pod->issued_id && pod->issued_id != runner->status.id) {
      const json::Text patch = runner_status_patch(*runner, status_for(*runner, pod.get(), {}));
      const auto written =
          block_on(manager.loop(), inventory.runners.patch(key, patch.str(), k8s::Part::status));
      done.push_back({k8s::ObjectRef{runner_resource.kind, key}.str(),
                      written ? "" : written.error().message});
    }
  }
  remove_protection(manager, label::runner, done);
}

}  // namespace autoscaler::runners::scale_set
