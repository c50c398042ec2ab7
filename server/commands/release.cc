
#include "server/commands/commands.h"
#include "server/commands/invocation.h"
#include "server/commands/job_input.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using scaling::PoolId;

Result<std::vector<std::string>> release_from(scaling::Manager& manager, const PoolId& pool,
                                              std::optional<github::JobId> job) {
  for (const auto& module : manager.modules()) {
    if (auto released = module->release(pool, job); !released || !released->empty()) {
      return released;
    }
  }
  return std::vector<std::string>();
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
  const auto prepared = invocation.prepare_to_edit();
  const auto pools =
      prepared ? pools_named(invocation.manager().pools(), flags["pool"].value) : prepared.error();
  if (!pools) {
    return pools.error();
  }

  const bool dry_run = invocation.settings().dry_run;
  std::string text;
  json::Writer out;
  out.begin_object().key("dryRun").boolean(dry_run).key("released").begin_array();
  for (const PoolId& pool : *pools) {
    const auto released = release_from(invocation.manager(), pool, job);
    if (!released) {
      return released.error();
    }
    for (const std::string& name : *released) {
      text += fmt::format("{} {} from {}\n", dry_run ? "would release" : "released", shown(name),
                          pool.key.str());
      out.begin_object().key("pool").string(pool.key.str()).key("kind").string(pool.kind.str());
      out.key("job").string(shown(name)).end_object();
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
