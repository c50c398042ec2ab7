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
# pods, in place of ARC's manager.
controllers: [webhook, autoscaler]

# With runners, install each CRD that the cluster lacks. Uninstalling never removes one.
installCRDs: true

# Takes deliveries under a read-only role, and only shows what it would do. It runs one replica,
# since the ledger is then in memory.
dryRun: false

# The one namespace whose pools to handle; empty for all.
watchNamespace: ""

# NAMESPACE/NAME of the Lease of ARC's manager, or none. If empty, it is looked for in every
# namespace, which takes a ClusterRole for that one name.
arcLease: ""

# Any other flag, by its name. Give a list for one that can be repeated.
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
  # With runners, let the service give a runner an account and role of its own, which
  # containerMode kubernetes and the status hook need unless the template names an account.
  runnerAccounts: true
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

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
