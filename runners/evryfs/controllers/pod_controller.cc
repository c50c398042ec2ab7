#include "runners/evryfs/controllers/pod_controller.h"

#include "k8s/patches.h"
#include "k8s/referenced.h"
#include "runners/evryfs/manifests.h"
#include "runners/evryfs/rules/pod_plan.h"

namespace autoscaler::runners::evryfs {
namespace {

constexpr std::size_t max_concurrent_steps = 16;

}  // namespace

PodController::PodController(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      controller_(parts.loop, {"write a runner's pod", max_concurrent_steps, "runner"},
                  std::bind_front(&PodController::step, this)) {
  controller_.watches(parts.tracker.pod_changed).gated_by(gate);
}

Task<k8s::StepResult> PodController::step(k8s::ObjectKey key) {
  auto* store = &parts_.inventory.pods;
  const PodPtr pod = store->find(key);
  if (!pod || !parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  const PoolPtr pool = parts_.inventory.pool_of(*pod);
  const PodPlan plan = plan_pod(*pod, pool.get(), parts_.lifecycle.observe(key), parts_.settings,
                                parts_.loop.timestamp());
  k8s::Writer& writer = parts_.writer;
  k8s::ApiResult<> written = Ok{};
  switch (plan.action) {
    case Action::wait:
      break;
    case Action::adopt:
      if (!pod->owner) {
        written = co_await k8s::confirm_owner(&parts_.manager.kubernetes(), pool_resource,
                                              pool->key, pool->uid);
      }
      if (written) {
        written = co_await writer.patch(store, key, adoption_patch(*pool, *pod));
      }
      break;
    case Action::hold:
      written = co_await writer.patch(store, key, add_finalizers(*pod, {pod_finalizer}));
      break;
    case Action::delete_pod:
      written = co_await writer.remove(store, *pod, {});
      break;
    case Action::release:
      written = co_await writer.patch(store, key, remove_finalizers(*pod, {pod_finalizer}));
      break;
    case Action::force:
      written = co_await writer.remove(store, *pod, {.grace_period = 0s});
      break;
  }
  co_return written || written.error().not_found() ? k8s::requeue_at(parts_.loop, plan.changes_at)
                                                   : written.error();
}

}  // namespace autoscaler::runners::evryfs
