#include "scaling/hra/ledger_format.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/builders.h"

namespace autoscaler::fuzz {

// No annotation costs a reservation, and whatever we then write reads back the same.
void try_input(std::string_view input) {
  hra::Hra hra = test::make_hra();
  hra.annotations["ledger"] = input;
  for (const char* name : {"a/b#1", "a/b#2", "a/b#3"}) {
    hra.reservations.push_back({name, 1, test::t0, test::t0 + 1h});
  }
  const auto read = hra::read_ledger(hra).ledger;
  const auto ledger = update_ledger(read, {}, {1, 10min, 6h}, test::t0).ledger;
  require(ledger.entries.size() == hra.reservations.size());

  hra.annotations["ledger"] = encode_annotation(read);
  const auto again = hra::read_ledger(hra);
  require(again.problem.empty() && (read.list_only || again.ledger == read));
}

}  // namespace autoscaler::fuzz
