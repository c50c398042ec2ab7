#pragma once

#include "k8s/cache/index.h"
#include "k8s/cache/store.h"
#include "runners/scale_set/settings.h"
#include "runners/scale_set/views.h"

namespace autoscaler::runners::scale_set {

// The objects of scale sets, and who owns whom. A runner and its pod have one key. Its arguments
// must outlive it.
class Inventory {
 public:
  Inventory(Loop& loop, k8s::Client& client, const k8s::NamespaceSet& namespaces,
            const Settings& settings);

  // Lists all but the sets anew, and follows them from then on.
  Task<> read_runners();

  // These are null if the object is not there, or is only a namesake of the one that is meant.
  SetPtr set_of(const Revision& revision) const;
  RevisionPtr revision_of(const Runner& runner) const;
  PodPtr pod_of(const Runner& runner) const;

  std::vector<RevisionPtr> revisions_of(const Set& set) const;
  const std::set<k8s::ObjectKey>& runners_of(const Revision& revision) const {
    return runners_by_owner_.of(revision.uid);
  }

  // The one that such runners belong to, or null.
  RevisionPtr revision_for(const Set& set, const Version& version) const;

  k8s::Store<Set> sets;
  k8s::Store<Revision> revisions;
  k8s::Store<Runner> runners;
  k8s::Store<Pod> pods;

 private:
  k8s::Index<k8s::Uid> revisions_by_owner_;
  k8s::Index<k8s::Uid> runners_by_owner_;
};

}  // namespace autoscaler::runners::scale_set
