#include "server/commands/explain_pool.h"

#include <algorithm>

#include "scaling/health/health_json.h"
#include "server/commands/job_input.h"
#include "server/commands/output.h"

namespace autoscaler::server {
namespace {

using scaling::PoolReport;

std::string as_text(const PoolReport& pool, Timestamp now) {
  std::vector<std::vector<std::string>> facts{{"Pool:", pool.id.str()}};
  if (pool.troubles.empty()) {
    facts.push_back({"Health:", "it is well"});
  }
  add_troubles(facts, pool.troubles);
  if (const auto& runners = pool.runners) {
    facts.push_back({"Runners:", fmt::format("{} starting, {} idle, {} busy", runners->starting,
                                             runners->idle, runners->busy)});
  }
  if (pool.replicas) {
    facts.push_back({"Wants:", fmt::format("{}{}{}", *pool.replicas,
                                           pool.reason.empty() ? "" : ": ", pool.reason)});
  }
  if (const auto& plan = pool.spares) {
    facts.push_back({"Spares:", fmt::format("{}, {}", plan->spares, plan->reason)});
  }
  const int queued = pool.jobs.waiting + pool.jobs.backlog;
  facts.push_back({"Jobs:", fmt::format("{} running, {} waiting", pool.jobs.running, queued)});
  for (const std::string& limit : pool.limits) {
    if (std::ranges::count(pool.troubles, limit, &scaling::Trouble::message) == 0) {
      facts.push_back({"Note:", limit});
    }
  }
  std::vector<std::vector<std::string>> jobs{{"WAITING JOB", "FOR"}};
  for (const scaling::WaitingJob& job : pool.waiting_jobs) {
    jobs.push_back({job.name, format_age(now - job.since)});
  }
  if (const auto rest = queued - std::ssize(pool.waiting_jobs); rest > 0) {
    jobs.push_back({fmt::format("and {} more", rest)});
  }
  return table(facts) + (pool.waiting_jobs.empty() ? "" : '\n' + table(jobs));
}

json::Object as_json(const PoolReport& pool) {
  json::Object fields = scaling::health_fields(pool);
  fields.insert({{"pool", pool.id.key.str()},
                 {"kind", pool.id.kind.str()},
                 {"replicas", pool.replicas ? json::Text(*pool.replicas) : json::Text()},
                 {"reason", shown(pool.reason)},
                 {"running", pool.jobs.running},
                 {"waiting", pool.jobs.waiting},
                 {"backlog", pool.jobs.backlog}});
  return fields;
}

}  // namespace

Result<Report> explain_pool(Invocation& invocation) {
  const Flags& flags = invocation.flags();
  if (flags["pool"].value.empty() || !flags.operand.empty() ||
      std::ranges::any_of(std::array{"repo", "labels", "public", "job", "payload", "tags"},
                          [&](const char* name) { return !flags[name].given.empty(); })) {
    return Error{"--pool takes a pool's name, and goes in the place of a job"};
  }
  if (const auto done = invocation.prepare_to_explain(); !done) {
    return done.error();
  }
  const std::vector<PoolReport> all = invocation.examine_pools();
  const auto named = pools_named(all, flags["pool"].value);
  if (!named) {
    return named.error();
  }
  // Pools of several kinds may share a name.
  std::vector<std::string> texts;
  json::Array pools;
  bool is_well = true;
  for (const scaling::PoolId& id : *named) {
    const PoolReport& pool = *std::ranges::find(all, id, &PoolReport::id);
    texts.push_back(as_text(pool, invocation.now()));
    pools.emplace_back(as_json(pool));
    is_well = is_well && pool.troubles.empty();
  }
  return Report{invocation.wants_json() ? json::Text(json::Object{{"pools", pools}}).str() + '\n'
                                        : join(texts, "\n"),
                is_well ? 0 : 1};
}

}  // namespace autoscaler::server
