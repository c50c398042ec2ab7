#!/usr/bin/env bash
# Signs and posts a made-up workflow_job event, and prints the reply. The demo's "send" runs this.
source "$(dirname "$0")/common.sh"

(($# == 7)) || fail "usage: send queued|in_progress|completed JOB_ID OWNER/REPO LABEL[,LABEL...]"
url=$1 secret_file=$2 ca_file=$3 action=$4 job=$5 repository=$6 labels=$7

body=$(
  cat <<END
{"action": "$action",
 "workflow_job": {"id": $job, "labels": [${labels:+\"${labels//,/\",\"}\"}]},
 "repository": {"full_name": "$repository", "private": true,
                "owner": {"login": "${repository%%/*}", "type": "Organization"}}}
END
)
signature=$(printf %s "$body" | openssl dgst -sha256 -hmac "$(<"$secret_file")" -r)
curl --disable --silent --show-error --fail-with-body --noproxy '*' --cacert "$ca_file" \
  --header 'Content-Type: application/json' --header 'X-GitHub-Event: workflow_job' \
  --header "X-GitHub-Delivery: ${DELIVERY:-by-hand}" \
  --header "X-Hub-Signature-256: sha256=${signature%% *}" \
  --write-out '\n' --data-binary "$body" "$url"
