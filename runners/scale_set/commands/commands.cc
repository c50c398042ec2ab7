#include "runners/scale_set/commands/commands.h"

#include "common/async/blocking.h"

namespace autoscaler::runners::scale_set {
namespace {

Task<> read_all(Readers* readers, Latch done) {
  co_await readers->inventory.read_runners();
  co_await readers->rivals.read();
  done.set();
}

}  // namespace

Result<> read_the_rest(Readers& readers) {
  constexpr Duration patience = 30s;
  Loop& loop = readers.manager.loop();
  const Inventory& inventory = readers.inventory;
  const auto problem = [&] {
    for (const k8s::ObjectStore* store : std::array<const k8s::ObjectStore*, 3>{
             &inventory.revisions, &inventory.runners, &inventory.pods}) {
      if (!store->synced().is_set() && !store->problem().empty()) {
        return store->problem();
      }
    }
    return std::string();
  };
  const Latch done(loop);
  loop.spawn(read_all(&readers, done));
  block_until(loop, [&] { return done.is_set() || !problem().empty(); }, patience);
  if (done.is_set()) {
    return Ok{};
  }
  return Error{problem().empty() ? "the API server has not listed the runners" : problem()};
}

std::vector<std::string> troubles_of(const Inventory& inventory, const Set& set) {
  constexpr std::size_t max_causes = 3;
  std::map<std::string, std::string> runner_by_cause;
  for (const RevisionPtr& revision : inventory.revisions_of(set)) {
    for (const k8s::ObjectKey& key : inventory.runners_of(*revision)) {
      const RunnerPtr runner = inventory.runners.find(key);
      const PodPtr pod = inventory.pod_of(*runner);
      const std::string& cause = pod ? pod->trouble : runner->status.message;
      if (!cause.empty() && !(pod && pod->started) && runner_by_cause.size() < max_causes) {
        runner_by_cause.try_emplace(cause, key.name.str());
      }
    }
  }
  std::vector<std::string> troubles;
  troubles.reserve(runner_by_cause.size());
  for (const auto& [cause, runner] : runner_by_cause) {
    troubles.push_back(fmt::format("{} has not started: {}", runner, cause));
  }
  return troubles;
}

}  // namespace autoscaler::runners::scale_set
