#include "github/actions/platform_labels.h"
#include "runners/evryfs/commands/commands.h"
#include "runners/evryfs/reports.h"

namespace autoscaler::runners::evryfs {
namespace {

using Candidate = scaling::Explanation::Candidate;

Candidate match(const Pool& pool, const github::Job& job, const scaling::Tenancy& tenancy) {
  Candidate candidate{.pool = pool_id(pool.key),
                      .reason = pool.deleting ? "it is being deleted" : refusal_of(pool, tenancy)};
  if (!candidate.reason.empty()) {
    return candidate;
  }
  std::vector<github::Label> labels(pool.runner.labels.begin(), pool.runner.labels.end());
  github::add_platform_labels(labels, pool.node_systems, pool.node_architectures);
  std::ranges::copy_if(
      job.labels, std::back_inserter(candidate.missing_labels),
      [&](const github::Label& label) { return std::ranges::count(labels, label) == 0; });
  const github::Scope& scope = pool.registration.value().scope;
  if (scope != github::Scope(job.repository) && scope != github::Scope(job.repository.owner)) {
    candidate.reason = "it serves " + scaling::format_scope(scope);
  } else if (!candidate.missing_labels.empty()) {
    candidate.reason =
        fmt::format("it lacks {}, going by its variables or {}",
                    github::format_labels(candidate.missing_labels), annotation::labels);
  } else {
    candidate.can_take = true;
    candidate.reason = "it has every label, and keeps one runner more than are busy";
  }
  return candidate;
}

}  // namespace

void explain_job(Readers& readers, scaling::Explanation& explanation) {
  scaling::Manager& manager = readers.manager;
  for (const k8s::ObjectKey& key : readers.inventory.pools.keys()) {
    // An HRA speaks for its target.
    if (manager.targets().load_on(pool_id(key)) || !explanation.has_labels) {
      continue;
    }
    const Candidate& candidate = explanation.candidates.emplace_back(
        match(*readers.inventory.pools.find(key), explanation.job, manager.settings().tenancy));
    if (candidate.can_take && !explanation.chosen) {
      explanation.chosen = candidate.pool;
      explanation.reason = candidate.reason;
    }
  }
  if (explanation.reason.empty()) {
    explanation.reason = "no GithubActionRunner can take it";
  }
  const auto& chosen = explanation.chosen;
  if (!chosen || chosen->kind != pool_resource.kind || explanation.from_manifests ||
      !k8s::list_now(manager.loop(), {&readers.inventory.pods})) {
    return;
  }
  if (const PoolPtr pool = readers.inventory.pools.find(chosen->key)) {
    const scaling::PoolReport report = report_on(readers, *pool, nullptr);
    for (const auto* facts : {&report.faults, &report.limits}) {
      for (const std::string& fact : *facts) {
        explanation.hints.push_back(fmt::format("{}: {}", pool->key.str(), fact));
      }
    }
  }
}

}  // namespace autoscaler::runners::evryfs
