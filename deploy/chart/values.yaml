image:
  # Build it from the Dockerfile, and push it where your cluster can pull it.
  repository: runner-autoscaler
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret that you create, with the keys of ARC's: github_webhook_secret_token, and optionally
# github_app_id, github_app_private_key and github_app_installation_id, or github_token.
existingSecret: runner-autoscaler

# webhook keeps reservations, and autoscaler turns them into replicas. Add runners to turn those into
# pods, in place of ARC's manager. It needs watchNamespace, or allow-scope among the flags.
# These three work alone or beside the others: scale-sets serves AutoscalingRunnerSets, gitlab serves
# GitLab's Runners and MultiRunners, and evryfs serves GithubActionRunners. The last needs what runners does.
controllers: [webhook, autoscaler]

# With any of the last four, install each CRD that the cluster lacks. Uninstalling never removes one.
installCRDs: true

# Takes deliveries under a read-only role, and only shows what it would do. It runs one replica,
# since the ledger is then in memory.
dryRun: false

# The namespace whose pools to handle, or a list of them. Each gets a Role. "" is for all.
watchNamespace: ""

# NAMESPACE/NAME of the Lease of ARC's manager, or none. If empty, it is looked for, which takes a
# ClusterRole to read that one name, and the objects that show where ARC is installed.
arcLease: ""

# Any other flag, by its name. Give a list for one that can be repeated.
#   allow-scope: [web=acme/site, "platform=acme:Platform"]  # An empty list allows nothing.
#   github-hook: [orgs/acme/hooks/123]
#   log-format: json
flags: {}

replicas: 2

# How long a stopping pod goes on taking deliveries, while the ingress learns that it is going.
shutdownDelaySeconds: 15

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}

rbac:
  create: true
  # With runners, true lets the service give a runner the account and role that containerMode
  # kubernetes needs, and so exec into pods. If it is unset, the service may give only the status
  # hook's, and only while that flag is on. With false, it may give neither.
  # runnerAccounts: true
serviceAccount:
  create: true
  name: ""
  annotations: {}

service:
  type: ClusterIP
  # With the type NodePort or LoadBalancer. If 0, Kubernetes picks one.
  nodePort: 0
  annotations: {}

# A kubernetes.io/tls Secret, with which the pods themselves serve HTTPS.
tls:
  existingSecret: ""

ingress:
  enabled: false
  className: ""
  host: ""
  path: /
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# The alert rules, for the Prometheus Operator.
prometheusRule:
  enabled: false
  labels: {}

# The dashboards, in a ConfigMap with the label that Grafana's sidecar looks for.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
