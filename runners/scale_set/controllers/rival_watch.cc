#include "runners/scale_set/controllers/rival_watch.h"

#include "runners/scale_set/codec.h"

namespace autoscaler::runners::scale_set {
namespace {

k8s::NamespaceSet within_sight(const scaling::Settings& settings) {
  std::set<k8s::Namespace> names = settings.namespaces.each();
  if (!settings.namespaces.is_all()) {
    names.insert(settings.own_namespace);
  }
  return k8s::NamespaceSet(std::move(names));
}

}  // namespace

RivalWatch::RivalWatch(scaling::Manager& manager, Inventory& inventory)
    : listeners(manager.loop(), manager.kubernetes(),
                {.resource = listener_resource,
                 .namespaces = within_sight(manager.settings()),
                 .best_effort = true},
                decode_listener),
      inventory_(inventory),
      managers_(manager.loop(), manager.kubernetes(),
                {.resource = k8s::pod_resource,
                 .namespaces = within_sight(manager.settings()),
                 .label_selector = fmt::format("{}=gha-rs-controller", label::part_of)},
                decode_manager) {
  const scaling::Settings& settings = manager.settings();
  const std::string& identity = settings.identity.str();
  evidence_ = {.own_namespace = settings.own_namespace,
               .own_host = identity.substr(0, identity.rfind('_')),
               .elects = settings.leader_lease.has_value()};
  for (k8s::ObjectStore* store :
       std::array<k8s::ObjectStore*, 3>{&listeners, &managers_, &inventory.revisions}) {
    store->changed.subscribe([this](const k8s::ObjectKey&) { review(); });
  }
}

Task<> RivalWatch::read() {
  listeners.start();
  managers_.start();
  co_await listeners.synced().wait();
  co_await managers_.synced().wait();
}

// Reaches are remembered, since ARC may return after its listeners have gone.
void RivalWatch::review() {
  for (const k8s::ObjectKey& key : listeners.keys()) {
    const auto listener = listeners.find(key);
    if (inventory_.revisions.find({listener->set.ns, listener->revision})) {
      evidence_.reaches.emplace(key.ns, listener->set.ns);
    }
  }
  evidence_.managers.clear();
  for (const k8s::ObjectKey& key : managers_.keys()) {
    evidence_.managers.push_back(*managers_.find(key));
  }
  if (Rivals rivals = rivals_in(evidence_); rivals != rivals_) {
    rivals_ = std::move(rivals);
    changed.emit();
  }
}

}  // namespace autoscaler::runners::scale_set
