# What --enable-leader-election needs in a --leader-election-namespace other than the service's own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runner-autoscaler-leader
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runner-autoscaler-leader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: runner-autoscaler-leader
subjects:
  - kind: ServiceAccount
    name: runner-autoscaler
    namespace: runner-autoscaler
