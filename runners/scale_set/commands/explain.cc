#include "common/async/blocking.h"
#include "runners/scale_set/commands/commands.h"
#include "runners/scale_set/controllers/enrolment.h"
#include "runners/scale_set/rules/demand.h"
#include "runners/scale_set/rules/matching.h"

namespace autoscaler::runners::scale_set {
namespace {

// Why a job that the set could take may be waiting.
std::vector<std::string> state_of(Readers& readers, const SetPtr& set) {
  Loop& loop = readers.manager.loop();
  const auto there = block_on(loop, survey(&readers.connections, set));
  if (!there || !*there) {
    return {"it takes no jobs: " + (there ? "GitHub does not have it" : there.error().message)};
  }
  std::vector<std::string> facts;
  if (const auto& statistics = (*there)->statistics) {
    const Bounds bounds = bounds_of(*set, readers.manager.settings().time_zone, loop.timestamp());
    facts.push_back(fmt::format("GitHub has assigned it {} jobs, of which {} run",
                                statistics->assigned_jobs, statistics->running_jobs));
    if (const auto rationed = scaling::budget_trouble(
            set->ceiling, std::min(statistics->assigned_jobs, bounds.maximum))) {
      facts.push_back(rationed->message);
    } else if (statistics->assigned_jobs >= bounds.maximum) {
      facts.push_back(fmt::format("it is at its maxRunners of {}", bounds.maximum));
    }
  }
  if (set->status.phase != "Running") {
    facts.emplace_back("nothing listens to it; its Events say why");
  }
  if (!set->identity.group.empty()) {
    facts.push_back(fmt::format("GitHub gives it the job only if the runner group {} allows that",
                                set->identity.group.str()));
  }
  return facts;
}

}  // namespace

void explain_job(Readers& readers, scaling::Explanation& explanation) {
  std::vector<SetPtr> takers;
  for (const k8s::ObjectKey& key : readers.inventory.sets.keys()) {
    const SetPtr set = readers.inventory.sets.find(key);
    auto& candidate = explanation.candidates.emplace_back(match(*set, explanation.job));
    if (!explanation.has_labels) {
      candidate = {.pool = pool_id(key), .reason = "the job's labels are not known"};
    } else if (std::string refusal = refusal_of(*set, readers.manager.settings().tenancy);
               candidate.can_take && !refusal.empty()) {
      candidate = {.pool = pool_id(key), .reason = std::move(refusal)};
    } else if (candidate.can_take) {
      takers.push_back(set);
    }
  }
  if (takers.empty()) {
    if (explanation.reason.empty()) {
      explanation.reason = "no scale set can take it";
    }
    return;
  }
  if (explanation.chosen || takers.size() > 1) {
    explanation.notes.emplace_back("several pools could take it, and GitHub chooses among them");
  }
  if (!explanation.chosen) {
    explanation.chosen = pool_id(takers.front()->key);
    explanation.reason = match(*takers.front(), explanation.job).reason;
  }
  if (explanation.from_manifests) {
    return;
  }
  if (const auto read = read_the_rest(readers); !read) {
    explanation.notes.push_back(read.error().message);
  }
  for (const SetPtr& set : takers) {
    for (const std::string& fact : state_of(readers, set)) {
      explanation.notes.push_back(fmt::format("{}: {}", set->key.str(), fact));
    }
    for (const std::string& hint : troubles_of(readers.inventory, *set)) {
      explanation.hints.push_back(fmt::format("{}: {}", set->key.str(), hint));
    }
  }
}

}  // namespace autoscaler::runners::scale_set
