# Rendered from deploy/chart by scripts/render-manifests. Change the chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: runner-autoscaler
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: runner-autoscaler
  namespace: "runner-autoscaler"
  labels:
    app.kubernetes.io/name: runner-autoscaler
    app.kubernetes.io/instance: "runner-autoscaler"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: runner-autoscaler
      app.kubernetes.io/instance: "runner-autoscaler"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runner-autoscaler
  namespace: "runner-autoscaler"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runner-autoscaler
rules:
  - apiGroups: [actions.summerwind.dev]
    resources: [horizontalrunnerautoscalers]
    verbs: [get, list, watch, patch]
  - apiGroups: [actions.summerwind.dev]
    resources: [runnerdeployments, runnersets]
    verbs: [list, watch, get, patch]
  # Optional. Pods show where a job runs, and which runners are a pool's.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # Optional. Events tell each HRA's story in `kubectl describe`.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [actions.summerwind.dev]
    resources: [horizontalrunnerautoscalers/status]
    verbs: [patch]
  # Optional. PercentageRunnersBusy finds a pool's runners by these, or by its pods alone.
  - apiGroups: [actions.summerwind.dev]
    resources: [runners]
    verbs: [list]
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
  # Optional, for RunnerBudgets. Namespaces are read only for a namespaceSelector.
  - apiGroups: [runner-autoscaler.dev]
    resources: [runnerbudgets]
    verbs: [list, watch, get]
  - apiGroups: [runner-autoscaler.dev]
    resources: [runnerbudgets/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runner-autoscaler-arc-lease
rules:
  # With this, nothing is scaled while ARC's manager runs. With runners, the Lease is taken once it is
  # free, so that a manager that returns waits.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["actions-runner-controller"]
    verbs: [get, list, watch, update]
  # These show where ARC is installed. Elsewhere, a Lease of that name may be a tenant's.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runner-autoscaler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: runner-autoscaler
subjects:
  - kind: ServiceAccount
    name: runner-autoscaler
    namespace: "runner-autoscaler"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runner-autoscaler-arc-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: runner-autoscaler-arc-lease
subjects:
  - kind: ServiceAccount
    name: runner-autoscaler
    namespace: "runner-autoscaler"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runner-autoscaler-leader
  namespace: "runner-autoscaler"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [runner-autoscaler]
    verbs: [get, list, watch, update]
  # Here the replicas tell each other of deliveries that they refused, or that matched no pool.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [runner-autoscaler-notes]
    verbs: [list, watch, patch]
  # Kubernetes cannot limit this verb to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runner-autoscaler-leader
  namespace: "runner-autoscaler"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: runner-autoscaler-leader
subjects:
  - kind: ServiceAccount
    name: runner-autoscaler
    namespace: "runner-autoscaler"
---
apiVersion: v1
kind: Service
metadata:
  name: runner-autoscaler
  namespace: "runner-autoscaler"
  labels:
    app.kubernetes.io/name: runner-autoscaler
    app.kubernetes.io/instance: "runner-autoscaler"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: runner-autoscaler
    app.kubernetes.io/instance: "runner-autoscaler"
  ports:
    - name: webhook
      port: 80
      targetPort: webhook
      appProtocol: http
---
# Apart from the webhook's, so that no load balancer ever exposes /status.
apiVersion: v1
kind: Service
metadata:
  name: runner-autoscaler-metrics
  namespace: "runner-autoscaler"
  labels:
    app.kubernetes.io/name: runner-autoscaler
    app.kubernetes.io/instance: "runner-autoscaler"
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: runner-autoscaler
    app.kubernetes.io/instance: "runner-autoscaler"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: runner-autoscaler
  namespace: "runner-autoscaler"
  labels:
    app.kubernetes.io/name: runner-autoscaler
    app.kubernetes.io/instance: "runner-autoscaler"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: runner-autoscaler
      app.kubernetes.io/instance: "runner-autoscaler"
  # GitHub never sends a delivery twice, so a new pod is ready before an old one stops.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/name: runner-autoscaler
        app.kubernetes.io/instance: "runner-autoscaler"
    spec:
      serviceAccountName: runner-autoscaler
      # Kubernetes would name its variables for our Service RUNNER_AUTOSCALER_*, like our own.
      enableServiceLinks: false
      # After the delay, the deliveries in hand and the handover take at most 10 s.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: runner-autoscaler
              app.kubernetes.io/instance: "runner-autoscaler"
      containers:
        - name: runner-autoscaler
          image: "runner-autoscaler:0.1.0"
          imagePullPolicy: IfNotPresent
          # Variables rather than arguments, so that a subcommand under `kubectl exec` has them too.
          env:
            - {name: RUNNER_AUTOSCALER_ALLOW_SCOPE, value: "none"}
            - {name: RUNNER_AUTOSCALER_CONTROLLERS, value: "webhook,autoscaler,runners"}
            - {name: RUNNER_AUTOSCALER_DRY_RUN, value: "false"}
            - {name: RUNNER_AUTOSCALER_ENABLE_LEADER_ELECTION, value: "true"}
            - {name: RUNNER_AUTOSCALER_GITHUB_SECRET_DIR, value: "/etc/runner-autoscaler/github"}
            - {name: RUNNER_AUTOSCALER_GITHUB_WEBHOOK_SECRET_FILE, value: "/etc/runner-autoscaler/webhook/secret"}
            - {name: RUNNER_AUTOSCALER_LEADER_ELECTION_ID, value: "runner-autoscaler"}
            - {name: RUNNER_AUTOSCALER_LEADER_ELECTION_NAMESPACE, value: "runner-autoscaler"}
            - {name: RUNNER_AUTOSCALER_METRICS_ADDR, value: ":8080"}
            - {name: RUNNER_AUTOSCALER_SHUTDOWN_DELAY, value: "15s"}
            - {name: RUNNER_AUTOSCALER_WEBHOOK_ADDR, value: ":8000"}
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
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: github-secret, mountPath: /etc/runner-autoscaler/github, readOnly: true}
            - {name: webhook, mountPath: /etc/runner-autoscaler/webhook, readOnly: true}
      # As files, rotated secrets apply with no restart.
      volumes:
        - name: github-secret
          secret:
            secretName: "runner-autoscaler"
            optional: true
            items:
              - {key: github_app_id, path: github_app_id}
              - {key: github_app_installation_id, path: github_app_installation_id}
              - {key: github_app_private_key, path: github_app_private_key}
              - {key: github_token, path: github_token}
        - name: webhook
          secret:
            secretName: "runner-autoscaler"
            items: [{key: github_webhook_secret_token, path: secret}]
