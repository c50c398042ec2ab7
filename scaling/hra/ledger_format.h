#pragma once

#include <string>

#include "scaling/hra/rules/ledger.h"

// A ledger as it is stored: the HRA's reservations and one annotation. Users' clusters hold this
// format, so every later version must read it. docs/reliability.md describes it.
namespace autoscaler::scaling::hra {

inline constexpr std::string_view ledger_annotation = "ledger";

struct StoredLedger {
  Ledger ledger;
  std::string problem;  // Why the annotation could not be used, or "".
};

// Every reservation comes back, whatever the annotation holds. Where the two disagree about a held
// job, the list wins.
StoredLedger read_ledger(const Hra& hra);

// Kubernetes' limit on all of an object's annotations, less some for a user's next edit.
inline constexpr std::size_t max_annotation_bytes = 250'000;

// The annotation's value; "" when there is nothing to store. To fit in `room` it gives up runners'
// names, then the oldest finished jobs, then everything: the reservations must still be written.
std::string encode_annotation(const Ledger& ledger, std::size_t room = max_annotation_bytes);

// An annotation that holds nothing, and yet shows that the last write was ours.
std::string empty_annotation();

// The merge patch that stores `ledger`, if the HRA is still as given.
std::string ledger_patch(const Hra& hra, const Ledger& ledger);

}  // namespace autoscaler::scaling::hra
