#pragma once

#include "scaling/hra/rules/ledger.h"

namespace autoscaler::scaling::hra {

// The ledger as ARC's webhook server would have left it, with no records of ours. That server takes
// the first entry at any completion, and renews the entries past maxReplicas by the span between
// their two times. So running jobs come first, and no job's span is above `duration`. Entries that
// are no jobs stay as they are, at the end.
Ledger hand_back(const Ledger& ledger, std::chrono::seconds duration, Timestamp now);

}  // namespace autoscaler::scaling::hra
