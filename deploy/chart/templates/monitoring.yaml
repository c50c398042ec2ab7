{{- /* The files are copies of deploy/monitoring, made by scripts/render-manifests. */}}
{{- $controllers := .Values.controllers }}
{{- $makesPods := or (has "runners" $controllers) (has "scale-sets" $controllers) (has "evryfs" $controllers) }}
{{- if (.Values.prometheusRule).enabled }}
{{- $groups := list }}
{{- range $file, $wanted := dict "alerts" true "runner-alerts" $makesPods "scale-set-alerts" (has "scale-sets" $controllers)
    "operator-alerts" (or (has "gitlab" $controllers) (has "evryfs" $controllers)) }}
{{- if $wanted }}
{{- $groups = concat $groups ($.Files.Get (printf "monitoring/%s.yaml" $file) | fromYaml).groups }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "autoscaler.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if (.Values.dashboards).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "autoscaler.metadata" . | nindent 2 }}
    {{- with .Values.dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  runner-autoscaler.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
  {{- if $makesPods }}
  runner-autoscaler-runners.json: {{ .Files.Get "monitoring/runner-dashboard.json" | toJson }}
  {{- end }}
{{- end }}
