#include "common/async/blocking.h"
#include "gitlab/client.h"
#include "runners/gitlab_runner/commands/commands.h"
#include "runners/gitlab_runner/controllers/preview.h"
#include "runners/gitlab_runner/input_reader.h"
#include "runners/gitlab_runner/render/workload.h"
#include "runners/gitlab_runner/reports.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

using scaling::Checkup;

// The service never calls GitLab about a user's own token, so this is where a wrong one shows.
void check_tokens(scaling::Manager& manager, const Settings& settings, const Draft& draft,
                  Checkup& checkup) {
  const Pool& pool = *draft.pool;
  const auto route = draft.route();
  const auto address = allowed_address(pool.url, settings);
  if (!route || !address || manager.settings().dry_run) {
    return;
  }
  gitlab::Client client(*manager.github_transport(), *route, *address);
  std::map<EntryName, Secret> tokens = draft.records.own_tokens;
  for (const auto& [entry, runner] : draft.records.runners) {
    tokens[entry] = runner.url == pool.url ? runner.token : Secret();
  }
  for (const auto& [entry, token] : tokens) {
    // gitlab-runner takes the second from its environment.
    if (token.empty() || token.reveal().find('$') != std::string::npos) {
      continue;
    }
    const auto verified = block_on(manager.loop(), client.verify(token, system_id_of(pool)));
    if (!verified && !verified.error().refuses_token()) {
      checkup.warn(pool.id().str(), "its tokens cannot be checked: " + verified.error().message,
                   "check its gitlab_instance_url, caCertificate and proxy");
      return;
    }
    if (!verified) {
      checkup.fail(pool.id().str(),
                   pool.about(entry, "GitLab refuses its token, so it gets no jobs"),
                   draft.records.runners.contains(entry)
                       ? "start the service, which renews it; if it runs, see the object's Events"
                       : "give it the token of a runner that exists");
    }
  }
}

void check_manager(const Inventory& inventory, const Pool& pool, Timestamp now, Checkup& checkup) {
  const std::string name = pool.id().str();
  if (std::cmp_less(pool.concurrent, pool.entries.size())) {
    checkup.warn(name,
                 fmt::format("its concurrent of {} is below its {} entries, so their long polls "
                             "hold the workers, and jobs wait while nothing runs",
                             pool.concurrent, pool.entries.size()),
                 fmt::format("set concurrent to at least {}", pool.entries.size()));
  }
  if (std::string trouble = manager_trouble(inventory, pool, now); !trouble.empty()) {
    checkup.fail(name, std::move(trouble), "see its pod's Events and log");
  }
  for (const ManagerPod& pod : inventory.managers_of(pool)) {
    if (!pod.deleting && pod.grace_period < grace_period_of(pool)) {
      checkup.warn(
          name,
          fmt::format("a node's drain would give its manager only {} to finish its jobs",
                      format_age(pod.grace_period)),
          fmt::format("kubectl -n {} annotate --overwrite {}.{} {} {}=1; that kills no job",
                      pool.key.ns.str(), pool.kind->resource.plural, pool.kind->resource.group(),
                      pool.key.name.str(), annotation::restart));
    }
  }
}

void check_pool(scaling::Manager& manager, const Settings& settings, const PoolPtr& pool,
                Checkup& checkup) {
  Loop& loop = manager.loop();
  const std::string name = pool->id().str();
  auto draft = block_on(loop, read_draft(&manager.kubernetes(), &settings, pool, loop.timestamp()));
  if (!draft) {
    checkup.fail(name, draft.error().message, "let this account get Secrets there");
    return;
  }
  if (const auto changes = block_on(loop, changes_for(&manager, &*draft)); !changes.empty()) {
    checkup.note(fmt::format("{}: the service has yet to {}", name, join(changes, ", and ")));
  }
  const std::vector<Problem>& problems = draft->inputs.problems;
  for (const Problem& problem : problems) {
    constexpr const char* fix =
        "change the object, or what this names; docs/gitlab.md has examples";
    problem.bars_readiness() ? checkup.fail(name, problem.message, fix)
                             : checkup.warn(name, problem.message, fix);
  }
  if (problems.empty() && !pool->status.error.empty()) {
    checkup.fail(name, pool->status.error, "mend what it names; the controller keeps trying");
  }
  check_tokens(manager, settings, *draft, checkup);
}

}  // namespace

void check_pools(scaling::Manager& manager, const Settings& settings, Inventory& inventory,
                 Checkup& checkup) {
  if (const auto listed = k8s::list_now(manager.loop(), inventory.other_stores()); !listed) {
    checkup.fail("gitlab", listed.error().message, "mend the permissions");
    return;
  }
  const std::vector<PoolPtr> pools = inventory.pools();
  for (const PoolPtr& pool : pools) {
    if (pool->deleting) {
      checkup.note(pool->id().str() + " is being deleted; its Events say what that waits for");
      continue;
    }
    check_pool(manager, settings, pool, checkup);
    check_manager(inventory, *pool, manager.loop().timestamp(), checkup);
  }
  checkup.pass(fmt::format("all {} Runners and MultiRunners are set up correctly", pools.size()));
}

}  // namespace autoscaler::runners::gitlab_runner
