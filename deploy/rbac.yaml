# The least that the webhook and autoscaler controllers need, for all namespaces.
apiVersion: v1
kind: Namespace
metadata:
  name: runner-autoscaler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runner-autoscaler
  namespace: runner-autoscaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runner-autoscaler
rules:
  - apiGroups: [actions.summerwind.dev]
    resources: [horizontalrunnerautoscalers, runnerdeployments, runnersets]
    verbs: [get, list, watch, patch]
  - apiGroups: [actions.summerwind.dev]
    resources: [horizontalrunnerautoscalers/status]
    verbs: [patch]
  # Optional. With it, a reservation follows its job's runner; only the pods' metadata is read.
  - apiGroups: [""]
    resources: [pods]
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
    namespace: runner-autoscaler
