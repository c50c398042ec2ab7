#include "runners/scale_set/controllers/inventory.h"

#include "k8s/cache/stores.h"
#include "runners/scale_set/codec.h"

namespace autoscaler::runners::scale_set {
namespace {

template <typename View>
std::shared_ptr<const View> owner_in(const k8s::Store<View>& store, const k8s::Owned& child) {
  auto owner = child.owner ? store.find({child.key.ns, child.owner->name}) : nullptr;
  return owner && child.is_owned_by(*owner) ? owner : nullptr;
}

template <typename View>
void index_by_owner(k8s::Store<View>& store, k8s::Index<k8s::Uid>& index) {
  store.changed.subscribe([&store, &index](const k8s::ObjectKey& key) {
    const auto object = store.find(key);
    index.put(key, object && object->owner ? std::optional(object->owner->uid) : std::nullopt);
  });
}

}  // namespace

Inventory::Inventory(Loop& loop, k8s::Client& client, const k8s::NamespaceSet& namespaces,
                     const Settings& settings)
    : sets(loop, client, {set_resource, namespaces},
           std::bind_front(decode_set, std::cref(settings))),
      revisions(loop, client, {revision_resource, namespaces}, decode_revision),
      runners(loop, client, {runner_resource, namespaces},
              std::bind_front(decode_runner, std::cref(settings))),
      pods(loop, client,
           {.resource = k8s::pod_resource,
            .namespaces = namespaces,
            .label_selector = label::runner},
           decode_pod) {
  index_by_owner(revisions, revisions_by_owner_);
  index_by_owner(runners, runners_by_owner_);
}

Task<> Inventory::read_runners() {
  return k8s::list_anew({&revisions, &runners, &pods});
}

SetPtr Inventory::set_of(const Revision& revision) const {
  return owner_in(sets, revision);
}

RevisionPtr Inventory::revision_of(const Runner& runner) const {
  return owner_in(revisions, runner);
}

PodPtr Inventory::pod_of(const Runner& runner) const {
  PodPtr pod = pods.find(runner.key);
  // One that a backup or an orphaning deletion has left without an owner may still have a job.
  return pod && (!pod->owner || pod->is_owned_by(runner)) ? pod : nullptr;
}

std::vector<RevisionPtr> Inventory::revisions_of(const Set& set) const {
  std::vector<RevisionPtr> owned;
  for (const k8s::ObjectKey& key : revisions_by_owner_.of(set.uid)) {
    // Another namespace's object can name any uid.
    if (key.ns == set.key.ns) {
      owned.push_back(revisions.find(key));
    }
  }
  return owned;
}

RevisionPtr Inventory::revision_for(const Set& set, const Version& version) const {
  const auto owned = revisions_of(set);
  const auto current = std::ranges::find_if(owned, [&](const RevisionPtr& each) {
    return !each->deleting && each->version_of_runners == version;
  });
  return current != owned.end() ? *current : nullptr;
}

}  // namespace autoscaler::runners::scale_set
