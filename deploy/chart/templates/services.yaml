{{- if has "webhook" .Values.controllers -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "autoscaler.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "autoscaler.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: {{ empty .Values.tls.existingSecret | ternary 80 443 }}
      targetPort: webhook
      appProtocol: {{ empty .Values.tls.existingSecret | ternary "http" "https" }}
      {{- with .Values.service.nodePort }}
      {{- if eq $.Values.service.type "ClusterIP" }}
      {{- fail "service.nodePort needs service.type NodePort or LoadBalancer" }}
      {{- end }}
      nodePort: {{ int . }}
      {{- end }}
{{- end }}
---
# Apart from the webhook's, so that no load balancer ever exposes /status.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "autoscaler.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "autoscaler.selector" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "autoscaler.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
