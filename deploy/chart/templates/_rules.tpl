{{- define "autoscaler.poolRules" -}}
{{- if include "autoscaler.isLegacy" . }}
{{ include "autoscaler.legacyRules" . }}
{{- end }}
{{- if has "scale-sets" .Values.controllers }}
{{ include "autoscaler.scaleSetRules" . }}
{{- end }}
{{- if has "evryfs" .Values.controllers }}
{{ include "autoscaler.evryfsRules" . }}
{{- end }}
{{- if has "gitlab" .Values.controllers }}
{{ include "autoscaler.gitlabRules" . }}
{{- end }}
{{- $writes := not .Values.dryRun }}
{{- $others := without .Values.controllers "webhook" "autoscaler" "runners" }}
{{- if and (not .Values.watchNamespace) (or (has "autoscaler" .Values.controllers) (and $others $writes)) }}
# Optional, for RunnerBudgets. Namespaces are read only for a namespaceSelector.
- apiGroups: [runner-autoscaler.dev]
  resources: [runnerbudgets]
  verbs: [list, watch{{ if $writes }}, get{{ end }}]
{{- if $writes }}
- apiGroups: [runner-autoscaler.dev]
  resources: [runnerbudgets/status]
  verbs: [patch]
{{- end }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
{{- end -}}

{{- define "autoscaler.legacyRules" -}}
{{- $webhook := has "webhook" .Values.controllers -}}
{{- $autoscaler := has "autoscaler" .Values.controllers -}}
{{- $writes := not .Values.dryRun -}}
{{- $runners := include "autoscaler.makesRunners" . -}}
- apiGroups: [actions.summerwind.dev]
  resources: [horizontalrunnerautoscalers]
  verbs: [get, list, watch{{ if $writes }}, patch{{ end }}]
- apiGroups: [actions.summerwind.dev]
  resources: [runnerdeployments, runnersets]
  verbs: [list, watch{{ if or $autoscaler $runners }}, get{{ if $writes }}, patch{{ end }}{{ end }}]
# Optional. Pods show where a job runs, and which runners are a pool's.
- apiGroups: [""]
  resources: [pods]
  verbs: [list{{ if $webhook }}, watch{{ end }}]
{{- if $writes }}
# Optional. Events tell each HRA's story in `kubectl describe`.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
{{- if $autoscaler }}
{{- if $writes }}
- apiGroups: [actions.summerwind.dev]
  resources: [horizontalrunnerautoscalers/status]
  verbs: [patch]
{{- end }}
# Optional. PercentageRunnersBusy finds a pool's runners by these, or by its pods alone.
- apiGroups: [actions.summerwind.dev]
  resources: [runners]
  verbs: [list]
{{- end }}
{{- if $runners }}
{{ include "autoscaler.runnerRules" . }}
{{- end }}
{{- end -}}

{{- define "autoscaler.runnerRules" -}}
- apiGroups: [actions.summerwind.dev]
  resources: [runnerreplicasets, runners]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [actions.summerwind.dev]
  resources: [runnerdeployments/status, runnerreplicasets/status, runnersets/status, runners/status]
  verbs: [patch]
# Some clusters ask this of whoever makes an object that holds up its owner's deletion.
- apiGroups: [actions.summerwind.dev]
  resources:
    [runnerdeployments/finalizers, runnerreplicasets/finalizers, runnersets/finalizers, runners/finalizers]
  verbs: [update]
- apiGroups: [""]
  resources: [pods, secrets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch, create, patch, delete]
# Optional. With this, a drain waits for jobs.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch, create, delete]
# For those that ARC made. None is created.
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, patch, delete]
{{- $accounts := .Values.rbac.runnerAccounts }}
{{- $hook := get (.Values.flags | default dict) "runner-status-update-hook" | toString | lower }}
{{- if or $accounts (and (not (kindIs "bool" $accounts)) (has $hook (list "true" "t" "1"))) }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [create]
# Only to pass on to runners: Kubernetes lets nobody grant what they lack.
- apiGroups: [actions.summerwind.dev]
  resources: [runners/status]
  verbs: [get, update]
{{- end }}
{{- if $accounts }}
# The same, for containerMode kubernetes.
- apiGroups: [""]
  resources: [pods/exec]
  verbs: [get, create]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, create, delete]
{{- end }}
{{- if not .Values.watchNamespace }}
# Optional. Idle runners leave a cordoned node, and nothing is made in a namespace that is going.
- apiGroups: [""]
  resources: [nodes, namespaces]
  verbs: [list, watch]
# Optional. With this, a RunnerSet's volumes go to later runners.
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [get, list, watch, patch]
# Optional. With these, doctor finds what ARC has left behind.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
{{- end }}
{{- end -}}

{{- define "autoscaler.scaleSetRules" -}}
{{- $writes := not .Values.dryRun -}}
- apiGroups: [actions.github.com]
  resources: [autoscalingrunnersets]
  verbs: [list, watch{{ if $writes }}, get, patch{{ end }}]
- apiGroups: [actions.github.com]
  resources: [ephemeralrunnersets, ephemeralrunners]
  verbs: [list, watch{{ if $writes }}, get, create, patch, delete{{ end }}]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch{{ if $writes }}, get, create, patch, delete{{ end }}]
# For each set's credentials and certificate authorities.
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get]
{{ include "autoscaler.arcListenerRules" . }}
{{- if $writes }}
- apiGroups: [actions.github.com]
  resources: [autoscalingrunnersets/status, ephemeralrunnersets/status, ephemeralrunners/status]
  verbs: [patch]
# Some clusters ask this of whoever makes an object that holds up its owner's deletion.
- apiGroups: [actions.github.com]
  resources: [autoscalingrunnersets/finalizers, ephemeralrunnersets/finalizers, ephemeralrunners/finalizers]
  verbs: [update]
# For each runner's config, and for what its container hooks leave behind.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, create, patch, delete]
# Only to take off the finalizers that ARC's runner chart puts on these.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [list, patch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [list, patch]
{{ include "autoscaler.lifecycleRules" . }}
{{- end }}
{{- end -}}

{{- define "autoscaler.lifecycleRules" -}}
# Optional. Events tell each pool's story in `kubectl describe`.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# Optional. With this, a drain waits for jobs.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch, create, delete]
{{- if not .Values.watchNamespace }}
# Optional. Idle runners leave a cordoned node, and nothing is made in a namespace that is going.
- apiGroups: [""]
  resources: [nodes, namespaces]
  verbs: [list, watch]
{{- end }}
{{- end -}}

{{- define "autoscaler.arcListenerRules" -}}
# ARC's listeners outlive its controller, and would keep the sets' sessions.
- apiGroups: [actions.github.com]
  resources: [autoscalinglisteners]
  verbs: [list, watch{{ if not .Values.dryRun }}, get, patch, delete{{ end }}]
{{- end -}}

{{/* For the release's own namespace, if it watches only some. */}}
{{- define "autoscaler.arcControllerRules" -}}
# With this, no set is served while ARC's controller runs here.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
{{ include "autoscaler.arcListenerRules" . }}
{{- end -}}

{{- define "autoscaler.arcLeaseRules" -}}
# With this, nothing is scaled while ARC's manager runs. With runners, the Lease is taken once it is
# free, so that a manager that returns waits.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Values.arcLease | default "actions-runner-controller" | base | quote }}]
  verbs: [get, list, watch{{ if and (include "autoscaler.makesRunners" .) (not .Values.watchNamespace) }}, update{{ end }}]
{{- if not .Values.arcLease }}
# These show where ARC is installed. Elsewhere, a Lease of that name may be a tenant's.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [list]
{{- end }}
{{- end -}}

{{/* For one of the namespaces that are watched. The Lease is never taken outside them. */}}
{{- define "autoscaler.takeArcLeaseRules" -}}
{{- $lease := .root.Values.arcLease }}
{{- if and .namespace (include "autoscaler.makesRunners" .root) (or (not $lease) (eq (dir $lease) .namespace)) -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $lease | default "actions-runner-controller" | base | quote }}]
  verbs: [update]
{{- end }}
{{- end -}}

{{- define "autoscaler.leaderRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "autoscaler.name" . }}]
  verbs: [get, list, watch, update]
{{- if has "webhook" .Values.controllers }}
# Here the replicas tell each other of deliveries that they refused, or that matched no pool.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "autoscaler.name" . }}-notes]
  verbs: [list, watch, patch]
{{- end }}
# Kubernetes cannot limit this verb to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- end -}}
