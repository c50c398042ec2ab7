{{- define "autoscaler.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- else -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 50 | trimSuffix "-" }}
{{- end -}}
{{- end -}}

{{/* For objects outside the release's namespace, where another release may have the same name. */}}
{{- define "autoscaler.globalName" -}}
{{- $name := include "autoscaler.name" . -}}
{{ eq $name .Release.Namespace | ternary $name (printf "%s.%s" $name .Release.Namespace) }}
{{- end -}}

{{- define "autoscaler.account" -}}
{{ .Values.serviceAccount.name | default (include "autoscaler.name" .) }}
{{- end -}}

{{/* Empty for no. */}}
{{- define "autoscaler.makesRunners" -}}
{{ if and (has "runners" .Values.controllers) (not .Values.dryRun) }}yes{{ end }}
{{- end -}}

{{/* Whether an object of the whole cluster is missing, or is this release's. It takes the root and the object. One that
anything else installed serves as well, and is not ours to change. */}}
{{- define "autoscaler.mayInstall" -}}
{{- $release := (first .).Release }}
{{- $found := lookup (last .).apiVersion (last .).kind "" (last .).metadata.name }}
{{- $owner := dig "metadata" "annotations" dict $found }}
{{- if or (not $found) (and (eq (get $owner "meta.helm.sh/release-name") $release.Name)
    (eq (get $owner "meta.helm.sh/release-namespace") $release.Namespace)) }}yes{{ end }}
{{- end -}}

{{/* The annotations of what jobs need, and no uninstalling may remove. */}}
{{- define "autoscaler.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Delete=false,Prune=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end -}}

{{/* Whether it has any of the controllers of ARC's legacy mode. */}}
{{- define "autoscaler.isLegacy" -}}
{{ if without .Values.controllers "scale-sets" "evryfs" "gitlab" }}yes{{ end }}
{{- end -}}

{{/* Takes the root and a controller's name. */}}
{{- define "autoscaler.serves" -}}
{{ if and (has (last .) (first .).Values.controllers) (not (first .).Values.dryRun) }}yes{{ end }}
{{- end -}}

{{/* Those that are watched, with commas between them. Empty for all. */}}
{{- define "autoscaler.namespaces" -}}
{{ join "," .Values.watchNamespace | nospace | splitList "," | uniq | join "," }}
{{- end -}}

{{- define "autoscaler.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "autoscaler.metadata" -}}
name: {{ include "autoscaler.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "autoscaler.selector" . | nindent 2 }}
{{- end -}}

{{/* A role with its binding. Without a namespace, both are cluster-wide. */}}
{{- define "autoscaler.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "autoscaler.account" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}
