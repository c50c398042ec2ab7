#include "scaling/hra/cluster.h"

#include <algorithm>

#include "scaling/hra/codec.h"
#include "scaling/hra/rules/ledger.h"

namespace autoscaler::scaling::hra {

Cluster::Cluster(Loop& loop, k8s::Client& client, Targets& targets,
                 const k8s::NamespaceSet& namespaces, bool optional)
    : targets_(targets),
      hras_(loop, client, {hra_resource, namespaces, optional},
            std::bind_front(&Cluster::decode, this)) {}

Hra Cluster::decode(json::Value object) const {
  Hra hra = decode_hra(object);
  const auto kind = targets_.kind_named(target_kind_in(object));
  hra.target.kind = kind.value_or(targets_.kinds().front().resource.kind);
  // It must not scale a namesake of another kind.
  if (!kind) {
    hra.target.key.name = {};
    hra.unserved_kind = target_kind_in(object);
  }
  if (hides_unnamed_jobs_) {
    std::erase_if(hra.reservations, [](const Reservation& reservation) {
      return Ledger::Entry{reservation}.is_unnamed_job();
    });
  }
  return hra;
}

Task<> Cluster::watch() {
  for (const TargetKind& kind : targets_.kinds()) {
    stores_.push_back(&targets_.store(kind.resource.kind));
  }
  for (k8s::ObjectStore* store : stores_) {
    store->start();
  }
  for (const k8s::ObjectStore* store : stores_) {
    co_await store->synced().wait();
  }
}

bool Cluster::following() const {
  return std::ranges::all_of(
      stores_, [](const k8s::ObjectStore* store) { return store->following().is_set(); });
}

Task<> Cluster::await_following() const {
  for (const k8s::ObjectStore* store : stores_) {
    co_await store->following().wait();
  }
}

std::string Cluster::problem() const {
  for (const k8s::ObjectStore* store : stores_) {
    if (!store->following().is_set() && !store->problem().empty()) {
      return store->problem();
    }
  }
  return "the lists from the API server are not in yet";
}

}  // namespace autoscaler::scaling::hra
