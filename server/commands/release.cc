
#include "k8s/codec.h"
#include "scaling/hra/ledger_format.h"
#include "server/commands/commands.h"
#include "server/commands/hra_edit.h"
#include "server/commands/job_input.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using scaling::Ledger;

// The pools that `name` or "namespace/name" could mean; all of them for "".
Result<std::vector<k8s::ObjectKey>> pools_named(const scaling::Pools& pools,
                                                const std::string& name) {
  std::vector<k8s::ObjectKey> keys;
  for (const auto& [key, state] : pools.all()) {
    if (name.empty() || key.str() == name || key.name.str() == name) {
      keys.push_back(key);
    }
  }
  if (!name.empty() && keys.empty()) {
    return failure("--pool: there is no HorizontalRunnerAutoscaler {}", printable(name, 300));
  }
  if (!name.empty() && keys.size() > 1) {
    return failure("--pool: that could be {} or {}; write NAMESPACE/NAME", keys[0].str(),
                   keys[1].str());
  }
  return keys;
}

// The jobs are withdrawn rather than remembered as finished. If one was not stuck after all, its
// next event then counts it again.
std::string release_patch(const Invocation& invocation, const scaling::PoolState& state,
                          std::optional<github::JobId> job, std::vector<std::string>& released) {
  released.clear();
  Ledger ledger = state.ledger;
  std::vector<scaling::Change> changes;
  for (Ledger::Entry& entry : ledger.entries) {
    if (entry.job && (!job || entry.job->id == job)) {
      changes.push_back({.kind = scaling::Change::Kind::withdraw, .job = entry.job->id});
      released.push_back(entry.reservation.name);
    } else if (!job && entry.is_unnamed_job()) {
      entry.reservation.expiration_time.reset();
      released.emplace_back("unnamed");
    }
  }
  if (released.empty()) {
    return "";
  }
  ledger = update_ledger(std::move(ledger), changes,
                         state.policy(invocation.settings().max_job_duration), invocation.now())
               .ledger;
  std::string patch = ledger_patch(*state.hra, ledger);
  // With the annotation gone, the service would take this for a GitOps tool's doing.
  if (!ledger.list_only && encode_annotation(ledger).empty()) {
    return json::merge(
        patch, k8s::annotation_patch(state.hra->version,
                                     {scaling::ledger_annotation, scaling::empty_annotation()}));
  }
  return patch;
}

}  // namespace

Result<Report> release(Invocation& invocation) {
  const Flags& flags = invocation.flags();
  if (flags["job"].given.size() > 1 || flags["pool"].given.size() > 1 ||
      (flags["job"].given.empty() && flags["pool"].value.empty())) {
    return Error{"say what to release: give one --job ID, one --pool NAME, or both"};
  }
  std::optional<github::JobId> job;
  if (!flags["job"].given.empty()) {
    const auto named = parse_job_reference(flags["job"].value);
    if (!named) {
      return flags["job"].blame(named.error());
    }
    job = named->id;
  }
  const auto prepared = prepare_to_edit(invocation);
  const auto pools =
      prepared ? pools_named(invocation.pools(), flags["pool"].value) : prepared.error();
  if (!pools) {
    return pools.error();
  }

  const bool dry_run = invocation.settings().dry_run;
  std::string text;
  json::Writer out;
  out.begin_object().key("dryRun").boolean(dry_run).key("released").begin_array();
  for (const k8s::ObjectKey& pool : *pools) {
    std::vector<std::string> released;
    const auto edited = edit_hra(invocation, pool, [&](const scaling::PoolState& state) {
      return release_patch(invocation, state, job, released);
    });
    if (!edited) {
      return edited.error();
    }
    for (const std::string& name : released) {
      text += fmt::format("{} {} from {}\n", dry_run ? "would release" : "released", shown(name),
                          pool.str());
      out.begin_object().key("pool").string(pool.str()).key("job").string(shown(name)).end_object();
    }
  }
  const int exit_code = job && text.empty() ? 1 : 0;
  if (text.empty()) {
    text =
        job ? fmt::format("no pool holds the job {}\n", job->value()) : "the pool holds no job\n";
  }
  return Report{invocation.wants_json() ? out.end_array().end_object().str() + '\n' : text,
                exit_code};
}

}  // namespace autoscaler::server
