// A set's counterpart at GitHub.
#pragma once

#include "runners/scale_set/controllers/connections.h"

namespace autoscaler::runners::scale_set {

// Finds it by the id in the set's record, or else by its group and name. It changes nothing.
Task<github::ServiceResult<std::optional<github::ScaleSet>>> locate(ConnectionPtr connection,
                                                                    SetPtr set);

// Finds it, or makes it.
Task<github::ServiceResult<github::ScaleSet>> enrol(ConnectionPtr connection, SetPtr set);

// Gives `there` the set's name, group and labels. Without an id, it is made.
Task<github::ServiceResult<github::ScaleSet>> conform(ConnectionPtr connection, SetPtr set,
                                                      github::ScaleSet there);

// Removes it, unless another controller is listening to it.
Task<github::ServiceResult<>> withdraw(ConnectionPtr connection, SetPtr set, std::string owner);

// The same as locate(), from scratch. It fails if the set could not have runners.
Task<Result<std::optional<github::ScaleSet>>> survey(Connections* connections, SetPtr set);

// Why the set may have no runners, before anything is asked of anyone; or "".
std::string refusal_of(const Set& set, const scaling::Tenancy& tenancy);

}  // namespace autoscaler::runners::scale_set
