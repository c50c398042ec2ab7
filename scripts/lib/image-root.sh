#!/usr/bin/env bash
# Gathers the image's whole file system: the program, its libraries, and CA and zone data.
# Usage: image-root.sh BUILD_FOLDER IMAGE_FOLDER
source "$(dirname "$0")/common.sh"

(($# == 2)) || fail "usage: image-root.sh BUILD_FOLDER IMAGE_FOLDER"
image=$2
cmake --install "$1" --prefix "$image/usr" --component program --strip
# ARC's chart runs it by this path.
ln -s usr/bin/runner-autoscaler "$image/github-webhook-server"
ln -s usr/bin/runner-autoscaler "$image/manager"

mapfile -t libraries < <(ldd "$image/usr/bin/runner-autoscaler" | grep -o '/[^ ]*')
cp --parents --dereference "${libraries[@]}" /etc/ssl/certs/ca-certificates.crt "$image"
cp --parents --archive /usr/share/zoneinfo "$image"
rm -rf "$image"/usr/share/zoneinfo/{localtime,posix,right}
echo 'nonroot:x:65532:65532::/nonexistent:/sbin/nologin' >"$image/etc/passwd"
echo 'hosts: files dns' >"$image/etc/nsswitch.conf"
cp --dereference /etc/os-release "$image/etc/"

# Each package's record, for vulnerability scanners, and its licence.
records=$image/var/lib/dpkg/status.d
mkdir -p "$records"
packages=$(dpkg-query --search "${libraries[@]/*\//*/}" | grep -v '^diversion' | cut -d: -f1 | sort -u)
for package in $packages ca-certificates tzdata; do
  dpkg-query --status "$package" >"$records/$package"
  # A slim base leaves some out.
  if [[ -e /usr/share/doc/$package/copyright ]]; then
    install -D --mode=644 "/usr/share/doc/$package/copyright" "$image/usr/share/doc/$package/copyright"
  fi
done
