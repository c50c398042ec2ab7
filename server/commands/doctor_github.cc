#include <algorithm>
#include <set>

#include "github/actions/runner_groups.h"
#include "github/setup.h"
#include "github/webhooks/delivery_log.h"
#include "server/cli/webhook_secrets.h"
#include "server/commands/doctor.h"

namespace autoscaler::server {
namespace {

using scaling::PoolReport;
using Pools = std::vector<PoolReport>;

// The pools that are asked about with one set of credentials.
using Scopes = std::map<github::Scope, std::vector<const PoolReport*>>;

void check_secret(const Config& config, Checkup& checkup) {
  checkup.begin("secret");
  if (!config.scaling.takes_deliveries()) {
    return;
  }
  const std::string fix =
      "set GITHUB_WEBHOOK_SECRET_TOKEN or --github-webhook-secret-file to the secret of the "
      "webhook in GitHub";
  if (!config.webhook_secret_file.empty()) {
    if (const auto secrets = read_secrets_file(config.webhook_secret_file); !secrets) {
      checkup.fail("webhook secret", secrets.error().message, fix);
    }
  } else if (config.webhook_secrets.empty()) {
    checkup.warn(
        "webhook secret",
        require_secret(config)
            ? "deliveries are not checked, so anyone who can reach the port can start runners"
            : "there is none, so the service would not start with these settings",
        fix);
  }
  checkup.pass("deliveries are checked");
}

void check_app(Invocation& invocation, github::Client& client, const github::Owner& owner,
               bool has_groups, Checkup& checkup) {
  const auto permissions = invocation.wait(github::fetch_permissions(&client, owner));
  const std::string subject = "App on " + owner.str();
  if (!permissions) {
    checkup.warn(subject,
                 permissions.error().status == 404
                     ? "it is not installed there, so every runner group counts as visible and "
                       "nothing is recovered"
                     : permissions.error().message,
                 "install the App on " + owner.str());
    return;
  }
  const auto need = [&](std::string_view permission, std::string_view title,
                        std::string_view without) {
    if (const github::Permissions& granted = *permissions;
        granted && !granted->contains(permission)) {
      checkup.warn(
          subject, fmt::format("it lacks the permission {}, so {}", permission, without),
          fmt::format("give it read access to \"{}\" in its settings, and accept that on {}", title,
                      owner.str()));
    }
  };
  need("actions", "Repository: Actions", "it cannot ask about a silent or missed job");
  if (has_groups) {
    need("organization_self_hosted_runners", "Organization: Self-hosted runners",
         "every runner group counts as visible");
  }
  for (const github::Hook& hook : invocation.settings().hooks) {
    if (hook.owner == owner && &client == invocation.github()) {
      const bool of_organization = hook.path.starts_with("orgs/");
      need(of_organization ? "organization_hooks" : "repository_hooks",
           of_organization ? "Organization: Webhooks" : "Repository: Webhooks",
           "it cannot read the log of " + hook.path);
    }
  }
}

void check_groups(Invocation& invocation, github::Client& client, const github::Scope& scope,
                  const std::vector<const PoolReport*>& pools, Checkup& checkup) {
  const bool is_enterprise = std::holds_alternative<github::EnterpriseSlug>(scope);
  const std::string name = scaling::format_scope(scope);
  const auto listing = invocation.wait(github::list_groups(&client, scope));
  if (!listing) {
    checkup.warn(
        name, "its runner groups cannot be listed: " + listing.error().message,
        is_enterprise
            ? "check its pools' groups by hand, or use a token with manage_runners:enterprise"
            : "give the App read access to \"Organization: Self-hosted runners\", or the token "
              "admin:org");
    return;
  }
  std::set<github::GroupName> groups;
  std::vector<std::string> names;
  for (const github::RunnerGroup& group : listing->items()) {
    if (is_enterprise || !group.inherited) {
      groups.insert(group.name);
      names.push_back(group.name.str());
    }
  }
  for (const PoolReport* pool : pools) {
    if (const github::GroupName& group = pool->registration->group;
        !group.empty() && !groups.contains(group)) {
      checkup.fail(pool->id.key.str(),
                   fmt::format("its runner group \"{}\" does not exist in {}", group.str(), name),
                   fmt::format("create the group in GitHub, or have {} name one of: {}",
                               pool->target, printable(join(names, ", "), 400)));
    }
  }
}

void check_scopes(Invocation& invocation, const github::Client& client, const std::string& subject,
                  const std::vector<std::string>& granted, Checkup& checkup) {
  const auto need = [&](const std::string& scope, std::string_view without) {
    if (std::ranges::count(granted, scope) == 0) {
      checkup.warn(subject, fmt::format("the token lacks the scope {}, so {}", scope, without),
                   fmt::format("add {} to the token in GitHub", scope));
    }
  };
  need("repo", "it cannot ask about the jobs of private repositories");
  for (const github::Hook& hook : invocation.settings().hooks) {
    if (&client == invocation.github() && hook.path.starts_with("orgs/")) {
      need("admin:org_hook", "it cannot read the log of " + hook.path);
    }
  }
}

// Returns whether the credentials work.
bool check_account(Invocation& invocation, github::Client& client, const std::string& subject,
                   const Scopes& scopes, Checkup& checkup) {
  const auto verified = invocation.wait(github::verify_credentials(&client));
  if (!verified) {
    checkup.fail(
        subject, verified.error().message,
        verified.error().status == 0
            ? "check the GitHub URL and the proxy; for a private authority, give --github-ca-file"
            : "check the App's id and key, or the token, and the GitHub URL");
    return false;
  }
  if (const github::TokenScopes& granted = *verified) {
    check_scopes(invocation, client, subject, *granted, checkup);
  }
  std::map<github::Owner, bool> owners;  // Whether each has pools in groups.
  for (const auto& [scope, pools] : scopes) {
    const bool has_groups = !std::holds_alternative<github::Repository>(scope);
    if (!std::holds_alternative<github::EnterpriseSlug>(scope)) {
      owners[owner_of(scope)] |= has_groups;
    }
    if (has_groups) {
      check_groups(invocation, client, scope, pools, checkup);
    }
  }
  for (const auto& [owner, has_groups] : owners) {
    if (client.is_app()) {
      check_app(invocation, client, owner, has_groups, checkup);
    }
  }
  return true;
}

// Returns whether the service has credentials of its own that work.
bool check_credentials(Invocation& invocation, const Pools& pools, Checkup& checkup) {
  checkup.begin("github");
  Scopes own;
  std::map<k8s::ObjectKey, Scopes> by_secret;
  for (const PoolReport& pool : pools) {
    if (!pool.registration || pool.registration->forbidden) {
      continue;
    }
    const auto& secret = pool.registration->credentials;
    Scopes& scopes = secret && invocation.settings().reads_secrets() ? by_secret[*secret] : own;
    scopes[pool.registration->scope].push_back(&pool);
    if (!secret && pool.polls_github && invocation.github() == nullptr) {
      checkup.warn(pool.id.key.str(), "its metrics cannot be polled without GitHub credentials",
                   "give the service some, or the HRA githubAPICredentialsFrom");
    }
  }
  for (const auto& [secret, scopes] : by_secret) {
    if (const auto account = invocation.wait(invocation.manager().accounts().await(secret))) {
      check_account(invocation, (*account)->client, "Secret " + secret.str(), scopes, checkup);
    } else {
      checkup.fail(scopes.begin()->second.front()->id.key.str(), account.error().message,
                   "mend the Secret and its role, as in deploy/examples/credentials.yaml");
    }
  }
  // Some kinds of pool always bring their own.
  if (invocation.github() == nullptr && !invocation.config().uses_own_credentials) {
    return false;
  }
  if (invocation.github() == nullptr) {
    checkup.warn("credentials",
                 "there are none for GitHub, so every runner group counts as visible, and no "
                 "missed delivery is recovered",
                 "set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN");
    return false;
  }
  const bool work = check_account(invocation, *invocation.github(), "credentials", own, checkup);
  checkup.pass("the credentials work, and every runner group exists");
  return work;
}

void check_log(Invocation& invocation, const github::Hook& hook, Checkup& checkup) {
  const auto page = invocation.wait(github::list_newest_attempts(invocation.github(), hook, {}));
  if (!page) {
    checkup.warn(hook.path, "it has no delivery log that can be read: " + page.error().message,
                 "check the id in --github-hook, and give the App read access to Webhooks, or a "
                 "classic token admin:org_hook");
    return;
  }
  const auto newest = std::ranges::find(page->attempts, "workflow_job", &github::Attempt::event);
  if (newest == page->attempts.end()) {
    checkup.warn(hook.path, "its latest deliveries include no workflow_job event",
                 "subscribe it to \"Workflow jobs\", unless no job has run for days");
  } else if (!newest->succeeded) {
    checkup.warn(hook.path,
                 "its latest workflow_job delivery failed, at " + format_timestamp(newest->at),
                 "see the reply under Recent Deliveries in GitHub, and check its URL and secret");
  }
}

// The flag that would have the organization's deliveries replayed.
std::string hook_flags_for(Invocation& invocation, const github::Owner& owner) {
  const auto hooks = invocation.wait(github::list_job_hooks(invocation.github(), owner));
  if (!hooks || hooks->empty()) {
    return fmt::format(
        "pass --github-hook orgs/{}/hooks/ID, or the hook of the repository or the App that sends "
        "them",
        owner.str());
  }
  std::vector<std::string> paths;
  std::ranges::transform(*hooks, std::back_inserter(paths), &github::Hook::path);
  return "pass --github-hook " + join(paths, " or ") + ", if that posts to this service";
}

void check_hooks(Invocation& invocation, const Pools& pools, Checkup& checkup) {
  checkup.begin("hooks");
  const auto& hooks = invocation.settings().hooks;
  if (invocation.settings().recovery_interval == Duration::zero()) {
    checkup.warn("hooks", "recovery is off, so missed deliveries stay missed",
                 "remove --recovery-interval=0");
  }
  for (const github::Hook& hook : hooks) {
    check_log(invocation, hook, checkup);
  }
  std::set<github::Scope> unread;
  for (const PoolReport& pool : pools) {
    if (!pool.registration || !pool.takes_deliveries) {
      continue;
    }
    const github::Scope& scope = pool.registration->scope;
    const bool is_enterprise = std::holds_alternative<github::EnterpriseSlug>(scope);
    // Any organization's hook may be the one that brings an enterprise's jobs.
    if (std::ranges::none_of(hooks, [&](const github::Hook& hook) {
          return is_enterprise || !hook.owner || hook.owner == owner_of(scope);
        })) {
      unread.insert(is_enterprise ? scope : owner_of(scope));
    }
  }
  for (const github::Scope& scope : unread) {
    if (const auto* owner = std::get_if<github::Owner>(&scope)) {
      checkup.warn(owner->str(), "no hook's delivery log is read, so missed deliveries stay missed",
                   hook_flags_for(invocation, *owner));
    } else {
      checkup.warn(scaling::format_scope(scope),
                   "an enterprise's hook has no delivery log, so missed deliveries stay missed",
                   "send the events from an App's or an organization's hook instead, and pass "
                   "--github-hook");
    }
  }
  checkup.pass(fmt::format("all {} delivery logs can be read", hooks.size()));
}

}  // namespace

void check_github(Invocation& invocation, const Pools& pools, Checkup& checkup) {
  check_secret(invocation.config(), checkup);
  if (check_credentials(invocation, pools, checkup) && invocation.settings().takes_deliveries()) {
    check_hooks(invocation, pools, checkup);
  }
}

}  // namespace autoscaler::server
