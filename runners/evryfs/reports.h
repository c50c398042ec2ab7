#pragma once

#include "runners/evryfs/controllers/notes.h"
#include "runners/evryfs/readers.h"

namespace autoscaler::runners::evryfs {

// Why it may have no runners, or "".
std::string refusal_of(const Pool& pool, const scaling::Tenancy& tenancy);

// What keeps its pods from starting, each cause once.
std::vector<std::string> troubles_of(const Inventory& inventory, const Pool& pool);

// `note` is null on a replica that does not look after the pool.
scaling::PoolReport report_on(const Readers& readers, const Pool& pool, const Note* note);

}  // namespace autoscaler::runners::evryfs
