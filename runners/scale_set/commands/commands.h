// The subcommands' work on scale sets. They block on the loop, and none opens a session.
#pragma once

#include "runners/scale_set/readers.h"

namespace autoscaler::runners::scale_set {

void check_sets(Readers& readers, scaling::Checkup& checkup);
void explain_job(Readers& readers, scaling::Explanation& explanation);
void hand_back_sets(Readers& readers, scaling::Handback& handback);

// Lists the runners and ARC's pods, which only the leader follows otherwise.
Result<> read_the_rest(Readers& readers);

// What keeps the set's runners from starting, each cause once.
std::vector<std::string> troubles_of(const Inventory& inventory, const Set& set);

// The rights that are needed only where there is a set.
std::vector<k8s::Permission> permissions_beside_a_set(const k8s::Namespace& ns);

}  // namespace autoscaler::runners::scale_set
