#!/bin/sh
# Stands in for Docker's daemon. It dies when the file /run/crash appears.

trap 'exit 0' TERM
touch /run/docker.sock
until [ -e /run/crash ]; do sleep 0.5; done
echo "the daemon has crashed" >/dev/termination-log
exit 1
