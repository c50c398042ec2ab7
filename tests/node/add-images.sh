#!/usr/bin/env bash
# Inside scripts/local-node: makes our image and a runner's.
# Usage: tests/node/add-images.sh BUILD_FOLDER
source "$(dirname "$0")/../../scripts/lib/common.sh"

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
