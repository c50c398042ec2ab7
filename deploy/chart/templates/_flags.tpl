{{/* The program's flags. A test compares them with its --help. */}}
{{- define "autoscaler.knownFlags" -}}
allow-scope allow-unsigned allowed-build-namespaces allowed-github-hosts allowed-gitlab-hosts
arc-lease auto-scaler-image-pull-secrets auto-scaling-runner-set-only common-runner-labels context
controllers default-scale-down-delay delete-evicted-pods docker-gid docker-image
docker-registry-mirror dry-run enable-leader-election enterprise-slug evryfs-operator-lease
evryfs-watch-namespace exclude-label-propagation-prefix github-actions-force-ghes github-app-id
github-app-installation-id github-app-integration-id github-app-private-key
github-basicauth-password github-basicauth-username github-ca-file github-enterprise-url github-hook
github-secret-dir github-token github-upload-url github-url github-v3-api-url
github-webhook-secret-file github-webhook-secret-token gitlab-operator-lease
gitlab-reload-time fallback-after health-probe-addr
health-probe-bind-address idle-timeout k8s-client-rate-limiter-burst k8s-client-rate-limiter-qps
kubeconfig leader-election-id leader-election-namespace listener-metrics-addr
listener-metrics-endpoint log-format log-level max-job-duration metrics-addr metrics-by-repository pprof-addr
protect-busy-runners queue-limit recovery-interval runner-github-url runner-group-cache-ttl
runner-image runner-image-pull-secret runner-max-concurrent-reconciles runner-registration-timeout
runner-status-update-hook shutdown-delay status-open sync-period tls-cert-file tls-private-key-file
update-strategy watch-namespace watch-single-namespace webhook-addr workqueue-rate-limiter
{{- end -}}

{{/* Refuses values that would leave a guard off. */}}
{{- define "autoscaler.checkFlags" -}}
{{- $known := regexSplit "\\s+" (include "autoscaler.knownFlags" .) -1 -}}
{{- range $name, $_ := .Values.flags }}
{{- if not (has $name $known) }}
{{- $meant := kebabcase $name | replace "_" "-" | trimAll "-" }}
{{- fail (printf "flags.%s is no flag; %s" $name
    (has $meant $known | ternary (printf "write flags.%s" $meant) "docs/configuration.md lists them")) }}
{{- end }}
{{- end }}
{{- range $name, $value := dict "auto-scaling-runner-set-only" "controllers" "watch-single-namespace" "watchNamespace"
    "evryfs-watch-namespace" "watchNamespace" }}
{{- if hasKey ($.Values.flags | default dict) $name }}
{{- fail (printf "flags.%s is for another chart; here, set %s" $name $value) }}
{{- end }}
{{- end }}
{{- $chosen := or (hasKey (.Values.flags | default dict) "allow-scope") (include "autoscaler.namespaces" .) }}
{{- range .Values.extraEnv }}
{{- $chosen = or $chosen (and (eq .name "RUNNER_AUTOSCALER_ALLOW_SCOPE") (or .value .valueFrom)) }}
{{- end }}
{{- if and (or (include "autoscaler.makesRunners" .) (include "autoscaler.serves" (list . "evryfs"))) (not $chosen) }}
{{- fail (print "any namespace could register runners with the service's GitHub credentials; choose who may "
    "with --allow-scope NAMESPACE=SCOPE or --watch-namespace NAMESPACE, or let all with --allow-scope='*=*'. "
    "In the chart's values, those are flags.allow-scope and watchNamespace") }}
{{- end }}
{{- end -}}
