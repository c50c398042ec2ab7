// Scale sets as the status page and the metrics see them.
#pragma once

#include "runners/scale_set/controllers/notes.h"
#include "runners/scale_set/readers.h"

namespace autoscaler::runners::scale_set {

scaling::Trouble trouble_with_github(const std::string& problem);

// `notes` is null in a replica that does not act.
scaling::PoolReport report_on(const Readers& readers, const Set& set, const Notes* notes);

void collect_set(scaling::Metrics& metrics, const Readers& readers, const Set& set,
                 const Notes& notes);

}  // namespace autoscaler::runners::scale_set
