#!/bin/sh
# Acts as ARC's runner image does, towards the stand-in in tests/node/node.cc: it waits for Docker,
# registers, asks for work until it is told to go, and exits with 0 whatever has happened.

call() { wget -q -O - "${GITHUB_URL%/}/_runner/$1?name=$RUNNER_NAME&${2-}"; }

leave() {
  rm -f /runner/.runner
  exit 0
}

# With a config, it acts as GitHub's own image does, which learns its name and GitHub from that.
if [ -n "${ACTIONS_RUNNER_INPUT_JITCONFIG-}" ]; then
  GITHUB_URL=http://10.88.0.1:8000 RUNNER_NAME=$(hostname)
  trap 'call stop; exit 143' TERM
  call connect "config=$ACTIONS_RUNNER_INPUT_JITCONFIG" || exit 1
  until [ "$(call poll)" = exit ]; do sleep 0.5; done
  exit 0
fi

# evryfs's image has other names for the same, and registers under its host's.
if [ -n "${GH_ORG-}" ]; then
  GITHUB_URL=$GH_API_ENDPOINT RUNNER_NAME=$(hostname) RUNNER_ORG=$GH_ORG DOCKER_ENABLED=false
  RUNNER_LABELS=$ACTIONS_RUNNER_INPUT_LABELS
fi

# The real one gives its job 15 s first, which only hides a kill from a short test.
trap 'call stop; leave' TERM

until [ "$DOCKER_ENABLED" = false ] || [ -e /run/docker.sock ]; do sleep 0.2; done
call register "org=$RUNNER_ORG&labels=$RUNNER_LABELS&ephemeral=$RUNNER_EPHEMERAL&token=$RUNNER_TOKEN" || leave
touch /runner/.runner
until [ "$(call poll)" = exit ]; do sleep 0.5; done
leave
