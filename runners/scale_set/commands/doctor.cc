#include "common/async/blocking.h"
#include "k8s/access_review.h"
#include "runners/scale_set/commands/commands.h"
#include "runners/scale_set/controllers/enrolment.h"
#include "runners/scale_set/reports.h"

namespace autoscaler::runners::scale_set {
namespace {

using scaling::Checkup;

void check_rights(scaling::Manager& manager, const k8s::Namespace& ns, Checkup& checkup) {
  for (const k8s::Permission& need : permissions_beside_a_set(ns)) {
    const auto missing = block_on(manager.loop(), k8s::missing_verbs(&manager.kubernetes(), need));
    if (missing && !missing->empty()) {
      checkup.fail("permissions",
                   fmt::format("this account may not {} {} in {}, which has a scale set",
                               join(*missing, ", "), need.resource_name(), ns.str()),
                   "upgrade that namespace's runner release, which binds its role to this account");
    }
  }
}

void check_set(Readers& readers, const SetPtr& set, Checkup& checkup) {
  const std::string name = set->key.str();
  for (const std::string& problem : set->problems) {
    checkup.warn(name, problem, "correct it; docs/scale-sets.md has examples");
  }
  if (!set->listener_fields.empty()) {
    checkup.note(fmt::format("{}: there are no listener pods, so {} has no effect", name,
                             join(set->listener_fields, " or ")));
  }
  if (std::string refusal = refusal_of(*set, readers.manager.settings().tenancy);
      !refusal.empty()) {
    checkup.fail(name, std::move(refusal), "change the set, or the flag that this names");
    return;
  }
  const auto there = block_on(readers.manager.loop(), survey(&readers.connections, set));
  if (!there) {
    const scaling::Trouble trouble = trouble_with_github(there.error().message);
    checkup.fail(name, trouble.message, trouble.fix);
  } else if (!*there && !set->deleting) {
    checkup.warn(name, "GitHub does not have this set",
                 "start the service, which registers it; if it runs, see the set's Events");
  }
}

}  // namespace

void check_sets(Readers& readers, Checkup& checkup) {
  checkup.begin("scale sets");
  if (const auto read = read_the_rest(readers); !read) {
    checkup.fail("scale sets", read.error().message, "mend the CRDs and permissions");
  }
  std::set<k8s::Namespace> namespaces;
  std::set<std::string> obstacles;
  std::map<std::tuple<std::string, github::GroupName, github::ScaleSetName>, k8s::ObjectKey> names;
  const std::vector<k8s::ObjectKey> keys = readers.inventory.sets.keys();
  for (const k8s::ObjectKey& key : keys) {
    const SetPtr set = readers.inventory.sets.find(key);
    if (!set) {
      continue;
    }
    if (namespaces.insert(key.ns).second && !readers.manager.settings().dry_run) {
      check_rights(readers.manager, key.ns, checkup);
    }
    if (const std::string obstacle = readers.rivals.obstacle(key.ns);
        !obstacle.empty() && obstacles.insert(obstacle).second) {
      checkup.warn("scale sets", obstacle, "scale ARC's Deployment to 0; no job is lost by that");
    }
    const auto [first, is_new] = names.try_emplace(
        {to_lower(set->endpoint->address.url.str()), set->identity.group, set->identity.name}, key);
    if (!is_new && set->fault.empty()) {
      checkup.fail(key.str(),
                   fmt::format("it is the same set at GitHub as {}, and only one can listen",
                               first->second.str()),
                   "give one another runnerScaleSetName or runnerGroup");
    }
    check_set(readers, set, checkup);
  }
  checkup.pass(fmt::format("all {} can sign in, and GitHub has them", keys.size()));
}

}  // namespace autoscaler::runners::scale_set
