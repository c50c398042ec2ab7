#!/usr/bin/env bash
# Makes an image of a folder, and gives it to the containerd of scripts/local-node.
# Usage: $NODE/add-image NAME ROOT USER [ENTRYPOINT...]
set -euo pipefail

node=$(dirname "$0")
name=$1 files=$2 user=$3
shift 3
archive=$(mktemp -d)
trap 'rm -rf "$archive"' EXIT

tar --create --owner=0 --group=0 --mode=a+rX --directory "$files" --file "$archive/layer.tar" .
digest=$(sha256sum <"$archive/layer.tar")
entrypoint=$( (($# == 0)) || printf '"%s",' "$@")
cat >"$archive/config.json" <<END
{"os": "linux", "architecture": "$(dpkg --print-architecture)",
 "config": {"User": "$user", "Env": ["PATH=/usr/bin:/bin"], "Entrypoint": [${entrypoint%,}]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
END
cat >"$archive/manifest.json" <<END
[{"Config": "config.json", "RepoTags": ["$name"], "Layers": ["layer.tar"]}]
END
tar --create --directory "$archive" manifest.json config.json layer.tar |
  "$node/debian/usr/bin/ctr" --address "$node/containerd.sock" --namespace k8s.io images import - >/dev/null
