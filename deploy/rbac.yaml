# Rendered from deploy/chart by scripts/render-manifests. Change the chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: runner-autoscaler
  labels:
    pod-security.kubernetes.io/enforce: restricted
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
    verbs: [get, list, watch]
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
