#!/usr/bin/env bash
# Inside scripts/local-node: installs the chart.
# Usage: tests/node/install.sh GITHUB_URL WEBHOOK_SECRET
source "$(dirname "$0")/../../scripts/lib/common.sh"

helm=$("$root/scripts/install-deploy-tools")/helm

"$NODE/kubectl" create namespace runner-autoscaler
"$NODE/kubectl" create secret generic runner-autoscaler --namespace runner-autoscaler \
  --from-literal=github_token=t "--from-literal=github_webhook_secret_token=$2"
"$helm" install runner-autoscaler "$root/deploy/chart" --kubeconfig "$NODE/kubeconfig" \
  --namespace runner-autoscaler --wait --values - <<END
image: {repository: localhost/runner-autoscaler, tag: test}
controllers: [webhook, autoscaler, runners, scale-sets, evryfs]
shutdownDelaySeconds: 5
flags:
  allow-scope: ["*=acme"]
  github-enterprise-url: $1
  runner-image: localhost/runner:test
  docker-image: localhost/docker:test
  sync-period: 2s
END
