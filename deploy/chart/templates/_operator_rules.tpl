{{- define "autoscaler.evryfsRules" -}}
{{- $writes := not .Values.dryRun -}}
- apiGroups: [garo.tietoevry.com]
  resources: [githubactionrunners]
  verbs: [get, list, watch{{ if $writes }}, patch{{ end }}]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch{{ if $writes }}, create, patch, delete{{ end }}]
# For each pool's own token, and its registration token.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get{{ if $writes }}, create, patch{{ end }}]
{{- if $writes }}
- apiGroups: [garo.tietoevry.com]
  resources: [githubactionrunners/status]
  verbs: [patch]
# Some clusters ask this of whoever makes an object that holds up its owner's deletion.
- apiGroups: [garo.tietoevry.com]
  resources: [githubactionrunners/finalizers]
  verbs: [update]
{{ include "autoscaler.lifecycleRules" . }}
{{- end }}
{{- end -}}

{{- define "autoscaler.gitlabRules" -}}
{{- $writes := not .Values.dryRun -}}
- apiGroups: [gitlab.k8s.alekc.dev]
  resources: [runners, multirunners]
  verbs: [get, list, watch{{ if $writes }}, patch{{ end }}]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get{{ if $writes }}, create, patch{{ end }}]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get{{ if $writes }}, create{{ end }}]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get{{ if $writes }}, create, patch, delete{{ end }}]
{{ include "autoscaler.gitlabJobRules" . }}
{{- if not .Values.watchNamespace }}
# Optional. Nothing is made in a namespace that is going.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
{{- if $writes }}
- apiGroups: [gitlab.k8s.alekc.dev]
  resources: [runners/status, multirunners/status]
  verbs: [patch]
# Some clusters ask this of whoever makes an object that holds up its owner's deletion.
- apiGroups: [gitlab.k8s.alekc.dev]
  resources: [runners/finalizers, multirunners/finalizers]
  verbs: [update]
# To give a manager that the operator made time for its jobs.
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
# Optional. Events tell each pool's story in `kubectl describe`.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
{{- end -}}

{{/* For each namespace in which GitLab's jobs may run. */}}
{{- define "autoscaler.gitlabJobRules" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [list, watch{{ if not .Values.dryRun }}, create, patch, delete{{ end }}]
{{- if not .Values.dryRun }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [gitlab-runner-operator-executor, gitlab-runner-operator-executor-pdb]
  verbs: [bind]
{{- end }}
{{- end -}}

{{/* For the whole cluster, whichever namespaces are watched. */}}
{{- define "autoscaler.operatorRules" -}}
{{- range $controller, $usual := dict "evryfs" "4ef9cd91.tietoevry.com" "gitlab" "e47991d1.k8s.alekc.dev" }}
{{- $lease := get ($.Values.flags | default dict) (print $controller "-operator-lease") }}
{{- if and (has $controller $.Values.controllers) (ne $lease "none") }}
# With this, nothing is done while the operator runs.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $lease | default $usual | base | quote }}]
  verbs: [get, list, watch]
{{- if not $lease }}
# These show where it is installed. Elsewhere, a Lease of that name may be a tenant's.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [list]
{{- end }}
{{- end }}
{{- end }}
{{- if has "gitlab" .Values.controllers }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [gitlab-runner-operator-executor, gitlab-runner-operator-executor-pdb]
  verbs: [get]
{{- end }}
{{- end -}}

{{/* What a manager may do where its jobs run. The service may bind these, and holds none of their rights for that. */}}
{{- define "autoscaler.gitlabRoles" -}}
gitlab-runner-operator-executor:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [pods/exec, pods/attach], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get, list]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
gitlab-runner-operator-executor-pdb:
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create]}
{{- end -}}
