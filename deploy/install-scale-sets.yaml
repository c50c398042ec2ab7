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
  - apiGroups: [actions.github.com]
    resources: [autoscalingrunnersets]
    verbs: [list, watch, get, patch]
  - apiGroups: [actions.github.com]
    resources: [ephemeralrunnersets, ephemeralrunners]
    verbs: [list, watch, get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, get, create, patch, delete]
  # For each set's credentials and certificate authorities.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get]
  # ARC's listeners outlive its controller, and would keep the sets' sessions.
  - apiGroups: [actions.github.com]
    resources: [autoscalinglisteners]
    verbs: [list, watch, get, patch, delete]
  - apiGroups: [actions.github.com]
    resources: [autoscalingrunnersets/status, ephemeralrunnersets/status, ephemeralrunners/status]
    verbs: [patch]
  # Some clusters ask this of whoever makes an object that holds up its owner's deletion.
  - apiGroups: [actions.github.com]
    resources: [autoscalingrunnersets/finalizers, ephemeralrunnersets/finalizers, ephemeralrunners/finalizers]
    verbs: [update]
  # For each runner's config, and for what its container hooks leave behind.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, create, patch, delete]
  # Only to take off the finalizers that ARC's runner chart puts on these.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, patch]
  # Optional. Events tell each pool's story in `kubectl describe`.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Optional. With this, a drain waits for jobs.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch, create, delete]
  # Optional. Idle runners leave a cordoned node, and nothing is made in a namespace that is going.
  - apiGroups: [""]
    resources: [nodes, namespaces]
    verbs: [list, watch]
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
kind: Role
metadata:
  name: runner-autoscaler-leader
  namespace: "runner-autoscaler"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [runner-autoscaler]
    verbs: [get, list, watch, update]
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
    # ARC's runner chart finds its controller's account by these.
    app.kubernetes.io/part-of: gha-rs-controller
    actions.github.com/controller-service-account-name: runner-autoscaler
    actions.github.com/controller-service-account-namespace: "runner-autoscaler"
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
            - {name: RUNNER_AUTOSCALER_CONTROLLERS, value: "scale-sets"}
            - {name: RUNNER_AUTOSCALER_DRY_RUN, value: "false"}
            - {name: RUNNER_AUTOSCALER_ENABLE_LEADER_ELECTION, value: "true"}
            - {name: RUNNER_AUTOSCALER_GITHUB_SECRET_DIR, value: "/etc/runner-autoscaler/github"}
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
