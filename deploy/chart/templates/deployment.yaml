{{- include "autoscaler.checkFlags" . -}}
{{- $webhook := has "webhook" .Values.controllers -}}
{{- $flags := dict
    "controllers" .Values.controllers
    "watch-namespace" (include "autoscaler.namespaces" .)
    "arc-lease" .Values.arcLease
    "dry-run" .Values.dryRun
    "enable-leader-election" (not .Values.dryRun)
    "leader-election-id" (include "autoscaler.name" .)
    "leader-election-namespace" .Release.Namespace
    "webhook-addr" ":8000"
    "metrics-addr" ":8080"
    "github-secret-dir" "/etc/runner-autoscaler/github"
    "shutdown-delay" (printf "%ds" (int .Values.shutdownDelaySeconds)) -}}
{{- if $webhook }}
{{- $_ := set $flags "github-webhook-secret-file" "/etc/runner-autoscaler/webhook/secret" }}
{{- end }}
{{- if .Values.tls.existingSecret }}
{{- $_ := set $flags "tls-cert-file" "/etc/runner-autoscaler/tls/tls.crt" }}
{{- $_ := set $flags "tls-private-key-file" "/etc/runner-autoscaler/tls/tls.key" }}
{{- end }}
{{- range $name, $value := .Values.flags }}
{{- if hasKey $flags $name }}
{{- fail (printf "flags.%s is set by the chart, whose roles and ports must agree with it; see values.yaml" $name) }}
{{- end }}
{{- $_ := set $flags $name $value }}
{{- end }}
{{- /* An empty variable would count as unset, and allow everything. */}}
{{- if and (hasKey $flags "allow-scope") (empty (join "" (get $flags "allow-scope"))) }}
{{- $_ := set $flags "allow-scope" "none" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "autoscaler.metadata" . | nindent 2 }}
    {{- if include "autoscaler.serves" (list . "scale-sets") }}
    # ARC's runner chart finds its controller's account by these.
    app.kubernetes.io/part-of: gha-rs-controller
    actions.github.com/controller-service-account-name: {{ include "autoscaler.account" . }}
    actions.github.com/controller-service-account-namespace: {{ .Release.Namespace | quote }}
    {{- with include "autoscaler.namespaces" . }}
    {{- if not (contains "," .) }}
    actions.github.com/controller-watch-single-namespace: {{ quote . }}
    {{- end }}
    {{- end }}
    {{- end }}
spec:
  replicas: {{ .Values.dryRun | ternary 1 .Values.replicas }}
  selector:
    matchLabels:
      {{- include "autoscaler.selector" . | nindent 6 }}
  # GitHub never sends a delivery twice, so a new pod is ready before an old one stops.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 5
  template:
    metadata:
      labels:
        {{- include "autoscaler.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "autoscaler.account" . }}
      # Kubernetes would name its variables for our Service RUNNER_AUTOSCALER_*, like our own.
      enableServiceLinks: false
      # After the delay, the deliveries in hand and the handover take at most 10 s.
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 15 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "autoscaler.selector" . | nindent 14 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: runner-autoscaler
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          # Variables rather than arguments, so that a subcommand under `kubectl exec` has them too.
          env:
            {{- range $name, $value := $flags }}
            {{- $text := kindIs "string" $value | ternary $value (kindIs "slice" $value | ternary (join "," $value) (toJson $value)) }}
            {{- if $text }}
            - {name: RUNNER_AUTOSCALER_{{ $name | upper | replace "-" "_" }}, value: {{ quote $text }}}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: webhook, containerPort: 8000}
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: github-secret, mountPath: /etc/runner-autoscaler/github, readOnly: true}
            {{- if $webhook }}
            - {name: webhook, mountPath: /etc/runner-autoscaler/webhook, readOnly: true}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/runner-autoscaler/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      # As files, rotated secrets apply with no restart.
      volumes:
        - name: github-secret
          secret:
            secretName: {{ quote .Values.existingSecret }}
            optional: true
            items:
              {{- range list "github_app_id" "github_app_installation_id" "github_app_private_key" "github_token" }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        {{- if $webhook }}
        - name: webhook
          secret:
            secretName: {{ quote .Values.existingSecret }}
            items: [{key: github_webhook_secret_token, path: secret}]
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
