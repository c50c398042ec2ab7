// Who may register which runners, and what their jobs can reach.

#include "common/async/blocking.h"
#include "github/actions/runners.h"
#include "k8s/access_review.h"
#include "k8s/codec.h"
#include "runners/lifecycle/access.h"
#include "runners/summerwind/accounts.h"
#include "runners/summerwind/commands/doctor.h"
#include "runners/summerwind/render/docker.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Checkup;
using scaling::Manager;

// A token that is never used registers nothing.
void check_registration(Manager& manager, const RegistrationScope& registration, Checkup& checkup) {
  Access access(manager.accounts(), manager.settings());
  const std::string subject = fmt::format(
      "runners of {} in {}", scaling::format_scope(registration.scope), registration.ns.str());
  const auto account = block_on(manager.loop(), access.open(registration));
  if (!account) {
    checkup.fail(subject, account.error().message, "give them credentials that they may use");
    return;
  }
  if (const auto token = block_on(manager.loop(), github::fetch_registration_token(
                                                      &(*account)->client, registration.scope));
      !token) {
    checkup.fail(subject, "they get no registration token: " + token.error().message,
                 "grant write access to \"Self-hosted runners\" for an organization, or to "
                 "\"Administration\" for a repository; an enterprise needs a token with "
                 "manage_runners:enterprise");
  }
}

void check_grants(Manager& manager, const Templates& templates, Checkup& checkup) {
  const scaling::Settings& settings = manager.settings();
  std::set<RegistrationScope> registrations;
  for (const auto& [pool, source] : templates) {
    const RegistrationScope& registration = *source.registration;
    const std::string refusal =
        settings.tenancy.refusal(pool.key.ns, registration.scope, source.group);
    if (refusal.empty() && (settings.lends_credentials() || manager.github() == nullptr)) {
      registrations.insert(registration);
      continue;
    }
    checkup.fail(
        pool.str(),
        refusal.empty() ? "no --allow-scope names it yet"
                        : "it gets no runner, and those that it has leave: " + refusal,
        fmt::format("add --allow-scope '{}', or delete the pool",
                    scaling::grant_for(pool.key.ns, registration.scope, source.group).str()));
  }
  for (const RegistrationScope& registration : registrations) {
    check_registration(manager, registration, checkup);
  }
}

void check_account_rights(Manager& manager, const PoolId& pool, Checkup& checkup) {
  for (const k8s::Permission& need : kubernetes_mode_permissions(pool.key.ns)) {
    const auto missing = block_on(manager.loop(), k8s::missing_verbs(&manager.kubernetes(), need));
    if (missing && !missing->empty()) {
      checkup.fail(pool.str(),
                   fmt::format("it gets no pod: containerMode kubernetes needs an account, and the "
                               "service may not {} {}",
                               join(*missing, ", "), need.resource_name()),
                   std::string(account_advice));
      return;
    }
  }
  checkup.note(pool.str() + " needs the rights that the chart's rbac.runnerAccounts=true gives");
}

bool holds_credentials(json::Value secret) {
  return std::ranges::any_of(
      std::array{"github_token", "github_app_private_key", "github_webhook_secret_token"},
      [&](const char* key) { return secret["data"][key].present(); });
}

// The runner makes its jobs' pods with its own account, which a job can use too.
void check_secrets_in_reach(Manager& manager, const PoolId& pool, Checkup& checkup) {
  const auto on_secret = [&](json::Value secret) {
    if (holds_credentials(secret)) {
      checkup.warn(
          "Secret " + k8s::key_of(secret).str(),
          fmt::format("the jobs of {} can read these GitHub credentials, since it is in "
                      "containerMode kubernetes",
                      pool.str()),
          "move that pool to a namespace with no such Secret, and let it use the service's "
          "credentials by --allow-scope");
    }
  };
  if (const auto listed =
          block_on(manager.loop(),
                   manager.kubernetes().list_in(k8s::secret_resource, pool.key.ns, on_secret));
      !listed) {
    cannot_check("the Secrets of " + pool.key.ns.str(), listed.error(), checkup);
  }
}

}  // namespace

void check_access(Manager& manager, const Templates& templates, Checkup& checkup) {
  check_grants(manager, templates, checkup);
  std::set<k8s::Namespace> searched;
  for (const auto& [pool, source] : templates) {
    const auto spec = json::Document::parse(*source.spec);
    if (containers_of(spec->root()) != Containers::kubernetes) {
      continue;
    }
    if (!source.is_runner_set && spec->root()["serviceAccountName"].text().empty()) {
      check_account_rights(manager, pool, checkup);
    }
    if (searched.insert(pool.key.ns).second) {
      check_secrets_in_reach(manager, pool, checkup);
    }
  }
}

}  // namespace autoscaler::runners::summerwind
