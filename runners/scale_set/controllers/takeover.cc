#include "runners/scale_set/controllers/takeover.h"

#include "k8s/patches.h"

namespace autoscaler::runners::scale_set {
namespace {

constexpr std::size_t max_concurrent_steps = 4;
constexpr Duration rival_interval = 1s;

Task<k8s::ApiResult<>> remove_by_name(k8s::Client* client, std::string path, MonoTime deadline) {
  const auto removed = co_await client->remove(std::move(path), "{}", deadline);
  co_return removed ? k8s::ApiResult<>(Ok{}) : removed.error();
}

}  // namespace

Takeover::Takeover(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      gate_(gate),
      controller_(parts.loop, {"remove ARC's listener", max_concurrent_steps, "listener"},
                  std::bind_front(&Takeover::step, this)) {
  const auto all = [this] { return parts_.rivals.listeners.keys(); };
  controller_.watches(parts.rivals.listeners.changed).gated_by(gate).requeues_each_term(all);
  parts.rivals.changed.subscribe([this, all] {
    std::ranges::for_each(all(), std::bind_front(&k8s::Controller::add, &controller_));
  });
}

Task<k8s::StepResult> Takeover::step(k8s::ObjectKey key) {
  auto* store = &parts_.rivals.listeners;
  const auto listener = store->find(key);
  if (!listener || !parts_.manager.settings().namespaces.contains(listener->set.ns)) {
    co_return k8s::Done{};
  }
  if (!parts_.tracker.ready()) {
    co_return k8s::Later{rival_interval};
  }
  if (!parts_.tracker.may_act_in(listener->set.ns) || !parts_.tracker.may_act_in(key.ns)) {
    co_return k8s::Done{};
  }
  // The garbage collector takes its pod, its account and its copy of the credentials.
  if (!listener->deleting) {
    co_return k8s::result_of(co_await parts_.writer.remove(store, *listener, {}));
  }
  if (!listener->has_finalizer(finalizer::listener)) {
    co_return k8s::Done{};
  }
  co_await remove_role(listener);
  const auto released =
      co_await parts_.writer.patch(store, key, remove_finalizers(*listener, {finalizer::listener}));
  if (released) {
    parts_.events.normal(pool_id(listener->set), Reason::taken_over,
                         "removed ARC's listener " + key.str());
  }
  co_return k8s::result_of(released);
}

// Its Role and RoleBinding are in the set's namespace, so it cannot own them. Where we may not
// delete them they stay, for an account that is gone.
Task<> Takeover::remove_role(std::shared_ptr<const ArcListener> listener) {
  const std::string& name = listener->key.name.str();
  if (!parts_.inventory.revisions.find({listener->set.ns, listener->revision}) ||
      !name.starts_with(listener->set.name.str()) || !name.ends_with("-listener")) {
    co_return;
  }
  for (const k8s::Resource& resource : {k8s::binding_resource, k8s::role_resource}) {
    std::ignore = co_await gate_.write(
        std::bind_front(remove_by_name, &parts_.manager.kubernetes(),
                        resource.object_path({listener->set.ns, listener->key.name})));
  }
}

}  // namespace autoscaler::runners::scale_set
