#!/usr/bin/env bash
# Inside scripts/local-node: makes our image and a runner's, and installs the chart.
# Usage: tests/node/install.sh BUILD_FOLDER GITHUB_URL WEBHOOK_SECRET
source "$(dirname "$0")/../../scripts/lib/common.sh"

helm=$("$root/scripts/install-deploy-tools")/helm
images=$NODE/images

"$root/scripts/lib/image-root.sh" "$1" "$images/service" >/dev/null
"$NODE/add-image" localhost/runner-autoscaler:test "$images/service" 65532:65532 /usr/bin/runner-autoscaler

bin=$images/runner/bin
install -D "$NODE/busybox" "$bin/busybox"
for applet in cat hostname pidof rm sh sleep timeout touch wget; do
  ln -s busybox "$bin/$applet"
done
install "$root/tests/node/image/runner.sh" "$bin/runner"
install "$root/tests/node/image/dockerd.sh" "$bin/dockerd"
# The sidecar's preStop hook calls `pgrep -x NAME`, which Debian's busybox lacks.
# shellcheck disable=SC2016
printf '#!/bin/sh\nexec pidof "$2"\n' | install /dev/stdin "$bin/pgrep"
"$NODE/add-image" localhost/runner:test "$images/runner" 0 /bin/runner
"$NODE/add-image" localhost/docker:test "$images/runner" 0

"$NODE/kubectl" create namespace runner-autoscaler
"$NODE/kubectl" create secret generic runner-autoscaler --namespace runner-autoscaler \
  --from-literal=github_token=t "--from-literal=github_webhook_secret_token=$3"
"$helm" install runner-autoscaler "$root/deploy/chart" --kubeconfig "$NODE/kubeconfig" \
  --namespace runner-autoscaler --wait --values - <<END
image: {repository: localhost/runner-autoscaler, tag: test}
controllers: [webhook, autoscaler, runners]
shutdownDelaySeconds: 5
flags:
  github-enterprise-url: $2
  runner-image: localhost/runner:test
  docker-image: localhost/docker:test
  sync-period: 2s
END
