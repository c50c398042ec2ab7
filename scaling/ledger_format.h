#pragma once

#include <string>

#include "scaling/rules/ledger.h"

// A ledger as it is stored: the HRA's reservations and one annotation. Users' clusters hold this
// format, so every later version must read it. docs/stored-format.md describes it.
namespace autoscaler::scaling {

inline constexpr std::string_view ledger_annotation = "ledger";

struct StoredLedger {
  Ledger ledger;
  std::string problem;  // Why the annotation could not be used, or "".
};

// Every reservation comes back, whatever the annotation holds. Where the two disagree about a held
// job, the list wins.
StoredLedger read_ledger(const k8s::Hra& hra);

// The annotation's value; "" when there is nothing to store.
std::string encode_annotation(const Ledger& ledger);

// The merge patch that stores `ledger`, if the HRA is still as given.
std::string ledger_patch(const k8s::Hra& hra, const Ledger& ledger);

}  // namespace autoscaler::scaling
