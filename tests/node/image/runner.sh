#!/bin/sh
# Acts as ARC's runner image does, towards the stand-in in tests/node/node.cc: it waits for Docker,
# registers, asks for work until it is told to go, and exits with 0 whatever has happened.

call() { wget -q -O - "${GITHUB_URL%/}/_runner/$1?name=$RUNNER_NAME&${2-}"; }

leave() {
  rm -f /runner/.runner
  exit 0
}

# The real one gives its job 15 s first, which only hides a kill from a short test.
trap 'call stop; leave' TERM

until [ "$DOCKER_ENABLED" = false ] || [ -e /run/docker.sock ]; do sleep 0.2; done
call register "org=$RUNNER_ORG&labels=$RUNNER_LABELS&ephemeral=$RUNNER_EPHEMERAL&token=$RUNNER_TOKEN" || leave
touch /runner/.runner
until [ "$(call poll)" = exit ]; do sleep 0.5; done
leave
