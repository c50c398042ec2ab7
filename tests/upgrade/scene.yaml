# What a user applies before a snapshot is taken. SNAPSHOT stands for the namespace's name, so no
# template may hold it: its hash would differ in another namespace. The templates use each kind of
# field that their hash treats in a way of its own.
apiVersion: runner-autoscaler.dev/v1alpha1
kind: RunnerBudget
metadata: {name: SNAPSHOT}
spec:
  concurrent: 3
  selector: {matchLabels: {budget: SNAPSHOT}}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: ci}
spec:
  template:
    metadata:
      labels: {team: app}
      annotations: {example.com/owner: app}
    spec:
      organization: acme
      labels: [ci]
      resources: {limits: {cpu: "0.5", memory: 1Gi}}
      env: [{name: CI_LEVEL, value: "2"}]
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: ci
  labels: {budget: SNAPSHOT}
spec:
  scaleTargetRef: {name: ci}
  minReplicas: 0
  maxReplicas: 10
  scaleDownDelaySecondsAfterScaleOut: 0
  scaleUpTriggers: [{githubEvent: {workflowJob: {}}, duration: 30m}]
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerSet
metadata: {name: builds}
spec:
  organization: acme
  labels: [builds]
  serviceName: builds
  selector: {matchLabels: {app: builds}}
  template:
    metadata:
      labels: {app: builds}
      annotations: {example.com/owner: app}
    spec:
      hostNetwork: false
      nodeSelector: {example.com/builds: ""}
      securityContext: {}
      containers:
        - name: runner
          env: [{name: CI_LEVEL, value: "2"}, {name: CI_EMPTY, value: ""}]
          resources: {limits: {cpu: "0.5", memory: 1Gi}}
          volumeMounts: [{name: cache, mountPath: /home/runner/.cache, readOnly: false}]
  volumeClaimTemplates:
    - metadata: {name: cache}
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: scene
        resources: {requests: {storage: 1Gi}}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata: {name: builds}
spec:
  scaleTargetRef: {kind: RunnerSet, name: builds}
  minReplicas: 1
  maxReplicas: 10
  scaleDownDelaySecondsAfterScaleOut: 0
  scaleUpTriggers: [{githubEvent: {workflowJob: {}}, duration: 30m}]
---
# In this mode it gets an account, a role and a binding.
apiVersion: actions.summerwind.dev/v1alpha1
kind: Runner
metadata: {name: lone}
spec:
  organization: acme
  labels: [lone]
  ephemeral: false
  containerMode: kubernetes
  workVolumeClaimTemplate:
    accessModes: [ReadWriteOnce]
    storageClassName: work
    resources: {requests: {storage: 1Gi}}
