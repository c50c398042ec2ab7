#include "server/cli/flag_table.h"

#include <algorithm>

namespace autoscaler::server {
namespace {

std::vector<Flag> shared_flags() {
  return {
      {"Serving", "webhook-addr", "ADDRESS", ":8000", "Where to take deliveries"},
      {"Serving", "metrics-addr", "ADDRESS", ":8080",
       "Where to serve /metrics and /status; 0 for nowhere"},
      {"Serving", "status-open", "", "false", "Serve /status to all, and ask for no token"},
      {"Serving", "metrics-by-repository", "", "false",
       "Name repositories in the metrics, which anyone may read"},
      {"Serving", "tls-cert-file", "FILE", "", "Serve HTTPS with this PEM certificate chain"},
      {"Serving", "tls-private-key-file", "FILE", "", "The certificate's key"},
      {"Serving", "github-webhook-secret-token", "SECRET", "", "The webhook's secret",
       "GITHUB_WEBHOOK_SECRET_TOKEN"},
      {"Serving", "github-webhook-secret-file", "FILE", "", "Secrets, one a line; any may sign"},
      {"Serving", "allow-unsigned", "", "false", "Start without a secret, and trust every sender"},
      {"Serving", "queue-limit", "COUNT", "10000",
       "Raise the bound on deliveries awaiting a write"},
      {"Serving", "idle-timeout", "DURATION", "620s", "How long to keep a quiet connection open"},
      {"Serving", "shutdown-delay", "DURATION", "0s", "How long to go on serving after SIGTERM"},
      {"Serving", "log-level", "LEVEL", "info", "debug, info, warn, error or a number"},
      {"Serving", "log-format", "FORMAT", "text", "text or json"},

      {"Kubernetes", "kubeconfig", "FILE", "", "Else KUBECONFIG, in-cluster, then ~/.kube/config"},
      {"Kubernetes", "context", "NAME", "", "The kubeconfig's context to use"},
      {"Kubernetes", "watch-namespace", "LIST", "", "Handle the pools of these namespaces only"},
      {"Kubernetes", "allow-scope", "LIST", "",
       "NAMESPACE=SCOPE[:GROUP] or none; a namespace then serves only its scopes"},
      {"Kubernetes", "enable-leader-election", "", "false",
       "Let one replica at a time scale and recover"},
      {"Kubernetes", "leader-election-id", "NAME", "runner-autoscaler",
       "The name of the leader's Lease"},
      {"Kubernetes", "leader-election-namespace", "NAME", "", "Its namespace, if not our own"},
      {"Kubernetes", "arc-lease", "LEASE", "",
       "NAMESPACE/NAME of ARC's Lease, or none; else it is looked for"},

      {"Scaling", "controllers", "LIST", "webhook,autoscaler", ""},
      {"Scaling", "dry-run", "", "false", "Write nothing, and show what would be done"},
      {"Scaling", "default-scale-down-delay", "DURATION", "10m",
       "How long a scale-up holds, unless the HRA says"},
      {"Scaling", "sync-period", "DURATION", "1m",
       "How often to poll an HRA's metrics, or a busy runner"},
      {"Scaling", "common-runner-labels", "LIST", "", "Labels that every pool's runners have"},
      {"Scaling", "runner-group-cache-ttl", "DURATION", "1m",
       "How long to trust a repository's runner groups"},
      {"Scaling", "enterprise-slug", "SLUG", "", "The enterprise of payloads that name none"},
      {"Scaling", "max-job-duration", "DURATION", "6h",
       "How long a running job is held with no news"},
      {"Scaling", "fallback-after", "DURATION", "3m",
       "How long a job waits for a pod before it goes elsewhere; 0 for ever"},
      {"Scaling", "recovery-interval", "DURATION", "1m",
       "How often to ask GitHub what was missed; 0 for never"},
      {"Scaling", "github-hook", "LIST", "",
       "Replay what it missed: app, orgs/ORG/hooks/ID or repos/OWNER/REPO/hooks/ID"},

      {"GitHub", "github-app-id", "ID", "", "The App's id or client id", "GITHUB_APP_ID"},
      {"GitHub", "github-app-installation-id", "ID", "", "Else it is found for each organization",
       "GITHUB_APP_INSTALLATION_ID"},
      {"GitHub", "github-app-private-key", "KEY", "", "The App's key: a path, or the PEM itself",
       "GITHUB_APP_PRIVATE_KEY"},
      {"GitHub", "github-token", "TOKEN", "", "A token; it overrides the App", "GITHUB_TOKEN"},
      {"GitHub", "github-secret-dir", "FOLDER", "",
       "A mounted Secret with ARC's keys, for those four that are unset"},
      {"GitHub", "github-basicauth-username", "NAME", "", "Basic auth; it overrides the token",
       "GITHUB_BASICAUTH_USERNAME"},
      {"GitHub", "github-basicauth-password", "SECRET", "", "Its password",
       "GITHUB_BASICAUTH_PASSWORD"},
      {"GitHub", "github-enterprise-url", "URL", "", "An Enterprise Server, or https://SUB.ghe.com",
       "GITHUB_ENTERPRISE_URL"},
      {"GitHub", "github-url", "URL", "https://api.github.com/", "The root of the REST API",
       "GITHUB_URL"},
      {"GitHub", "github-ca-file", "FILE", "", "More certificate authorities to trust for GitHub"},
      {"GitHub", "allowed-github-hosts", "LIST", "",
       "Other hosts that an HRA's own credentials may name"},
      {"GitHub", "github-upload-url", "URL", "", "Accepted as in ARC; nothing is uploaded",
       "GITHUB_UPLOAD_URL"},
      {"GitHub", "runner-github-url", "URL", "",
       "Where runners register, if not the API's own site", "GITHUB_RUNNER_GIT_HUB_URL"},
  };
}

Flag own(std::string_view name, std::string_view value_name, std::string help,
         std::string_view default_value = "") {
  return {own_group, name, value_name, default_value, std::move(help)};
}

const Flag output = own("output", "FORMAT", "text or json; also -o", "text");
const Flag as = own("as", "USER", "Act as this user, such as system:serviceaccount:NAMESPACE:NAME");
const Flag repo = own("repo", "OWNER/NAME", "The job's repository");
const Flag labels = own("labels", "LIST", "The labels in its runs-on");
const Flag is_public = own("public", "", "Its repository is public", "false");

}  // namespace

std::vector<Flag> service_flags(std::span<const scaling::ModuleType> modules) {
  std::vector<Flag> flags = shared_flags();
  std::vector<std::string> controllers;
  for (const scaling::ModuleType& module : modules) {
    // Modules may share some.
    for (const Flag& flag : module.flags) {
      if (std::ranges::count(flags, flag.name, &Flag::name) == 0) {
        flags.push_back(flag);
      }
    }
    for (const auto& each : module.controllers) {
      controllers.push_back(fmt::format("{} {}", each.name.str(), each.does));
    }
  }
  std::ranges::find(flags, "controllers", &Flag::name)->help = join(controllers, "; ");
  return flags;
}

const std::vector<Subcommand>& subcommands() {
  static const std::vector<Subcommand> all{
      {"explain",
       "JOB_URL",
       "Show which pool gets a job and what it waits for, or one pool's health",
       {repo, labels, is_public, own("job", "ID", "The job's id"),
        own("tags", "LIST", "The tags of a GitLab job, in place of all those; \"\" for none"),
        own("pool", "NAME", "In place of a job, the pool to show: NAME or NAMESPACE/NAME"),
        own("payload", "FILE", "Take the job from a saved workflow_job payload"),
        own("filename", "PATH", "Read pools from these manifests, not a cluster; also -f"), as,
        output}},
      {"doctor", "", "Check the cluster, permissions, GitHub and every pool", {as, output}},
      {"setup",
       "",
       "Create a GitHub App, and store its credentials in the cluster",
       {own("org", "ORG", "The organization that is to own the App"),
        own("url", "URL", "Where GitHub is to send the App's webhook; else it has none"),
        own("name", "NAME", "The App's name to suggest, if not ORG-runners"),
        own("repository-pools", "", "Also ask for what a single repository's pool needs", "false"),
        own("secret", "NAMESPACE/NAME", "The Secret to write",
            "runner-autoscaler/runner-autoscaler"),
        own("overwrite", "", "Replace the credentials in that Secret, if it exists", "false")}},
      {"report",
       "",
       "Show each pool's and each repository's use, from Prometheus",
       {own("prometheus-url", "URL", "The Prometheus that scrapes the service"),
        own("since", "DURATION", "How far back to look, such as 12h or 30d", "7d"),
        own("prometheus-token-file", "FILE", "A bearer token to send there"),
        own("ca-file", "FILE", "More certificate authorities to trust there"),
        own("output", "FORMAT", "text, json or csv; also -o", "text")}},
      {"send",
       "",
       "Sign and post a job's event",
       {own("url", "URL", "Where to post it, if not --webhook-addr on this machine"),
        own("ca-file", "FILE", "More certificate authorities to trust there"),
        own("action", "ACTION", "queued, waiting, in_progress or completed", "queued"), repo,
        labels, is_public, own("job", "ID", "The job's id; else one is made up"),
        own("runner", "NAME", "The runner that has the job"),
        own("payload", "FILE", "Post the payloads in this file instead"), output}},
      {"release",
       "",
       "Free stuck reservations",
       {own("job", "ID", "The job to release"),
        own("pool", "NAME", "The pool whose jobs to release: NAME or NAMESPACE/NAME"), as, output}},
      {"handback", "", "Leave the HRAs and runners as ARC expects them", {as, output}},
  };
  return all;
}

}  // namespace autoscaler::server
