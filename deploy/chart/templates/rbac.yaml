{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "autoscaler.account" . }}
  namespace: {{ .Release.Namespace | quote }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $name := include "autoscaler.globalName" . }}
{{- range $namespace := include "autoscaler.namespaces" . | splitList "," }}
{{ include "autoscaler.grant" (dict "root" $ "name" $name "namespace" $namespace
    "rules" (print (include "autoscaler.poolRules" $) "\n"
        (include "autoscaler.takeArcLeaseRules" (dict "root" $ "namespace" $namespace)))) }}
{{- end }}
{{- if and (without .Values.controllers "webhook" "scale-sets" "evryfs" "gitlab") (ne .Values.arcLease "none") }}
{{ include "autoscaler.grant" (dict "root" . "name" (print $name "-arc-lease")
    "namespace" (splitList "/" .Values.arcLease | first)
    "rules" (include "autoscaler.arcLeaseRules" .)) }}
{{- end }}
{{- if and (has "scale-sets" .Values.controllers) .Values.watchNamespace }}
{{ include "autoscaler.grant" (dict "root" . "name" (print (include "autoscaler.name" .) "-arc")
    "namespace" .Release.Namespace "rules" (include "autoscaler.arcControllerRules" .)) }}
{{- end }}
{{- with include "autoscaler.operatorRules" . }}
{{ include "autoscaler.grant" (dict "root" $ "name" (print $name "-operators") "rules" .) }}
{{- end }}
{{- if and (has "gitlab" .Values.controllers) .Values.watchNamespace }}
{{- $builds := get (.Values.flags | default dict) "allowed-build-namespaces" | join "," | nospace | splitList "," | compact | uniq }}
{{- range has "*" $builds | ternary (list "") $builds }}
{{ include "autoscaler.grant" (dict "root" $ "name" (print $name "-gitlab-jobs") "namespace" .
    "rules" (include "autoscaler.gitlabJobRules" $)) }}
{{- end }}
{{- end }}
{{- if include "autoscaler.serves" (list . "gitlab") }}
{{- range $name, $rules := include "autoscaler.gitlabRoles" . | fromYaml }}
{{- $role := dict "apiVersion" "rbac.authorization.k8s.io/v1" "kind" "ClusterRole" "rules" $rules
    "metadata" (dict "name" $name "annotations" (include "autoscaler.keep" $ | fromYaml)) }}
{{- if include "autoscaler.mayInstall" (list $ $role) }}
---
{{ toYaml $role }}
{{- end }}
{{- end }}
{{- end }}
{{- if not .Values.dryRun }}
{{ include "autoscaler.grant" (dict "root" . "name" (print (include "autoscaler.name" .) "-leader")
    "namespace" .Release.Namespace "rules" (include "autoscaler.leaderRules" .)) }}
{{- end }}
{{- end }}
