#pragma once

#include "tests/simulation/replicas.h"
#include "tests/support/fake_kubelet.h"

namespace autoscaler::test {

// Puts the SetWorld's sets under a budget, beside a RunnerDeployment with no HRA and an evryfs
// pool. A smaller budget holds the set "open" and the RunnerDeployment.
class NestedBudgets {
 public:
  static constexpr std::array pool_names{"fixed", "gar"};  // Their runners' labels too.

  NestedBudgets(Loop& loop, k8s::Client& client, SimulatedStore& store, FakeActions& actions);

  // Call it with every write. It returns what that has broken, or "".
  std::string check(const SimulatedStore::Change& change);
  // The same, for when no job or fault is left.
  std::string check_at_rest();

  // The pools that it has added.
  static const std::vector<std::pair<k8s::Resource, std::string>>& pools();

 private:
  struct Pool {
    int places = 0;
    std::set<std::string> pods;  // Those that have not ended.

    // A runner beyond the pool's places is on its way out.
    int held() const { return std::min(places, static_cast<int>(pods.size())); }
  };

  int jobs_in(const Pool& pool);

  FakeActions& actions_;
  FakeKubelet legacy_kubelet_;
  FakeKubelet evryfs_kubelet_;
  std::map<std::string, Pool> pools_;
};

}  // namespace autoscaler::test
