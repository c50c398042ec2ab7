#include "scaling/hra/cluster.h"

#include <algorithm>

#include "k8s/codec.h"
#include "scaling/hra/rules/ledger.h"

namespace autoscaler::scaling {
namespace {

k8s::Hra decode_without_unnamed_jobs(json::Value object) {
  k8s::Hra hra = k8s::decode_hra(object);
  std::erase_if(hra.reservations, [](const k8s::Reservation& reservation) {
    return Ledger::Entry{reservation}.is_unnamed_job();
  });
  return hra;
}

}  // namespace

Cluster::Cluster(Loop& loop, k8s::Client& client, const k8s::Namespace& ns, UnnamedJobs unnamed)
    : loop_(loop),
      hras_(loop, client, {k8s::hra_resource, ns},
            unnamed == UnnamedJobs::seen ? k8s::decode_hra : decode_without_unnamed_jobs),
      runner_deployments_(loop, client, {k8s::runner_deployment_resource, ns},
                          k8s::decode_runner_deployment),
      runner_sets_(loop, client, {.resource = k8s::runner_set_resource, .ns = ns, .optional = true},
                   k8s::decode_runner_set),
      synced_(loop) {}

void Cluster::start() {
  for (k8s::ObjectStore* store : stores_) {
    store->start();
  }
  loop_.spawn(await_first_lists());
}

Task<> Cluster::await_first_lists() {
  for (const k8s::ObjectStore* store : stores_) {
    co_await store->synced().wait();
  }
  synced_.set();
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

}  // namespace autoscaler::scaling
