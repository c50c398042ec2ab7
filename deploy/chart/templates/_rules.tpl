{{- define "autoscaler.poolRules" -}}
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
{{- if not .Values.watchNamespace }}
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
{{- if .Values.rbac.runnerAccounts }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [create]
# Only to pass on to runners: Kubernetes lets nobody grant what they lack.
- apiGroups: [""]
  resources: [pods/exec]
  verbs: [get, create]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, create, delete]
- apiGroups: [actions.summerwind.dev]
  resources: [runners/status]
  verbs: [get, update]
{{- end }}
{{- if not .Values.watchNamespace }}
# Optional. Idle runners leave a cordoned node, and nothing is made in a namespace that is going.
- apiGroups: [""]
  resources: [nodes, namespaces]
  verbs: [list, watch]
# Optional. With this, a RunnerSet's volumes go to later runners.
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [list, watch, patch]
# Optional. With these, doctor finds what ARC has left behind.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
{{- end }}
{{- end -}}

{{- define "autoscaler.arcLeaseRules" -}}
# With this, nothing is scaled while ARC's manager runs.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Values.arcLease | default "actions-runner-controller" | base | quote }}]
{{- if include "autoscaler.makesRunners" . }}
  # The Lease is taken once it is free, so that a manager that returns waits.
  verbs: [get, list, watch, update]
{{- else }}
  verbs: [get, list, watch]
{{- end }}
{{- end -}}

{{- define "autoscaler.leaderRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "autoscaler.name" . }}]
  verbs: [get, list, watch, update]
# Kubernetes cannot limit this verb to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- end -}}
