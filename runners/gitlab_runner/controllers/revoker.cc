#include "runners/gitlab_runner/controllers/revoker.h"

#include "common/log.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// No job can keep a right that a flag has taken away for longer than this.
constexpr Duration patience = 1h;

}  // namespace

Revoker::Revoker(Parts parts)
    : parts_(parts),
      controller_(parts.loop, {"delete a RoleBinding that is not allowed", 1, "binding"},
                  std::bind_front(&Revoker::step, this)) {
  controller_.watches(parts.inventory.bindings.changed)
      .gated_by(parts.gate)
      .requeues_each_term([this] { return parts_.inventory.bindings.keys(); });
}

// A pool in a namespace that we do not watch is another controller's.
bool Revoker::is_refused(const Binding& binding) const {
  return binding.pool && (binding.role == executor_role || binding.role == budget_role) &&
         parts_.manager.settings().namespaces.contains(binding.pool->key.ns) &&
         !parts_.settings.allows_jobs_in(binding.key.ns, binding.pool->key.ns);
}

Task<k8s::StepResult> Revoker::step(k8s::ObjectKey key) {
  Inventory& inventory = parts_.inventory;
  const auto binding = inventory.bindings.find(key);
  if (!binding || !is_refused(*binding)) {
    first_seen_.erase(key);
    co_return k8s::Done{};
  }
  const MonoTime now = parts_.loop.now();
  const auto age = now - first_seen_.try_emplace(key, now).first->second;
  if (age < patience && (age < parts_.settings.reload_time || inventory.may_have_jobs_in(key.ns))) {
    co_return k8s::Later{parts_.period()};
  }
  const auto removed = co_await parts_.writer.remove(&inventory.bindings, *binding, {});
  if (removed) {
    log::info("deleted a RoleBinding that --allowed-build-namespaces does not allow",
              {{"binding", key.str()}});
  }
  co_return k8s::result_of(removed);
}

}  // namespace autoscaler::runners::gitlab_runner
