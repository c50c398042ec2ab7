#include "k8s/controller/controller.h"

#include "k8s/leadership/gate.h"

namespace autoscaler::k8s {

Controller::Controller(Loop& loop, Options options, Step step)
    : step_(std::move(step)), queue_(loop, std::move(options), [this](ObjectKey key) {
        return gate_ == nullptr || gate_->is_open() ? step_(std::move(key))
                                                    : turn_away(std::move(key));
      }) {}

Controller& Controller::watches(Signal<ObjectKey>& source) {
  source.subscribe([this](const ObjectKey& key) { add(key); });
  return *this;
}

Controller& Controller::watches(Signal<ObjectRef>& source, Kind kind) {
  return watches(source, [kind](const ObjectRef& object) {
    return object.kind == kind ? std::optional(object.key) : std::nullopt;
  });
}

Controller& Controller::owns(ObjectStore& children, Kind owner_kind,
                             std::function<std::optional<Owner>(const ObjectKey&)> owner_of) {
  // The store cannot say who owned a child that is gone.
  children.changed.subscribe(
      [this, owner_kind, owner_of = std::move(owner_of),
       owners = std::map<ObjectKey, ObjectName>()](const ObjectKey& child) mutable {
        if (const auto before = owners.extract(child)) {
          add({child.ns, before.mapped()});
        }
        if (const auto owner = owner_of(child); owner && owner->kind == owner_kind) {
          owners.emplace(child, owner->name);
          add({child.ns, owner->name});
        }
      });
  return *this;
}

Controller& Controller::gated_by(Gate& gate, std::function<void(const ObjectKey&)> forget) {
  gate_ = &gate;
  forget_ = std::move(forget);
  return *this;
}

Controller& Controller::requeues_each_term(std::function<std::vector<ObjectKey>()> keys) {
  gate_->changed.subscribe([this, keys = std::move(keys)] {
    for (const ObjectKey& key : keys()) {
      add(key);
    }
  });
  return *this;
}

Task<StepResult> Controller::turn_away(ObjectKey key) {
  if (forget_) {
    forget_(key);
  }
  co_return Done{};
}

}  // namespace autoscaler::k8s
