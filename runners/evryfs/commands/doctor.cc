#include "common/async/blocking.h"
#include "runners/evryfs/commands/commands.h"
#include "runners/evryfs/reports.h"

namespace autoscaler::runners::evryfs {
namespace {

using scaling::Checkup;

void check_runners(Readers& readers, const Pool& pool, Checkup& checkup) {
  Loop& loop = readers.manager.loop();
  const std::string name = pool.key.str();
  const RegistrationScope& registration = pool.registration.value();
  if (!registration.credentials && !readers.manager.settings().lends_credentials()) {
    checkup.note(
        fmt::format("{} needs --allow-scope {}", name,
                    scaling::grant_for(pool.key.ns, registration.scope, pool.runner.group).str()));
  }
  const auto account = block_on(loop, readers.access.open(registration));
  if (!account) {
    checkup.fail(name, account.error().message,
                 "mend its tokenRef, or give the service GITHUB_APP_INTEGRATION_ID and "
                 "GITHUB_APP_PRIVATE_KEY");
    return;
  }
  const auto runners = block_on(
      loop, (*account)->runners.get(registration.scope, loop.now(), github::Urgency::runners));
  if (!runners) {
    checkup.fail(
        name, "its runners cannot be listed: " + runners.error().message,
        "check its organization and repository, and that its credentials may manage their runners");
    return;
  }
  const auto& pods = readers.inventory.labelled_for(pool.key);
  const auto others = std::ranges::count_if(**runners, [&](const github::Runner& runner) {
    return runner.name.str().starts_with(pool.key.name.str() + pod_infix) &&
           !pods.contains({pool.key.ns, k8s::ObjectName(runner.name.str())});
  });
  if (others > 0) {
    checkup.note(
        fmt::format("{}: {} runners with its prefix have no pod here, and are left alone; they may "
                    "be another cluster's",
                    name, others));
  }
}

void check_pool(Readers& readers, const Pool& pool, Checkup& checkup) {
  const std::string name = pool.key.str();
  for (const std::string& problem : pool.problems) {
    checkup.warn(name, problem, "correct it; docs/evryfs.md has an example");
  }
  if (std::string refusal = refusal_of(pool, readers.manager.settings().tenancy);
      !refusal.empty()) {
    checkup.fail(name, std::move(refusal), "change the pool, or the flag that this names");
    return;
  }
  if (readers.manager.targets().load_on(pool_id(pool.key)) && pool.min_runners > 0) {
    checkup.note(fmt::format(
        "{}: its minRunners of {} holds beside its HRA's minimum; set it to 0 to let the pool rest",
        name, pool.min_runners));
  }
  check_runners(readers, pool, checkup);
}

}  // namespace

void check_pools(Readers& readers, Checkup& checkup) {
  Inventory& inventory = readers.inventory;
  if (const auto listed = k8s::list_now(readers.manager.loop(), {&inventory.pods}); !listed) {
    checkup.fail("evryfs", listed.error().message, "mend the permissions");
    return;
  }
  const std::vector<k8s::ObjectKey> keys = inventory.pools.keys();
  for (const k8s::ObjectKey& key : keys) {
    if (const PoolPtr pool = inventory.pools.find(key)) {
      check_pool(readers, *pool, checkup);
    }
  }
  checkup.pass(fmt::format("all {} GithubActionRunners can list their runners", keys.size()));
}

}  // namespace autoscaler::runners::evryfs
