# Two pools with the same labels. Their runner groups decide which repositories get which.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata:
  name: web
spec:
  template:
    spec:
      organization: acme
      group: web
      labels: [ci]
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {kind: RunnerDeployment, name: web}
  minReplicas: 0
  maxReplicas: 5
  scaleDownDelaySecondsAfterScaleOut: 0
  scaleUpTriggers:
    - githubEvent: {workflowJob: {}}
      duration: 30m
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata:
  name: payments
spec:
  template:
    spec:
      organization: acme
      group: payments
      labels: [ci]
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: payments
spec:
  scaleTargetRef: {kind: RunnerDeployment, name: payments}
  minReplicas: 0
  maxReplicas: 2
  scaleDownDelaySecondsAfterScaleOut: 0
  scaleUpTriggers:
    - githubEvent: {workflowJob: {}}
      duration: 30m
---
# A pool for one repository.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerSet
metadata:
  name: models
spec:
  repository: acme/models
  labels: [gpu]
  serviceName: models
  selector:
    matchLabels: {app: models}
  template:
    metadata:
      labels: {app: models}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: models
spec:
  scaleTargetRef: {kind: RunnerSet, name: models}
  minReplicas: 0
  maxReplicas: 3
  scaleDownDelaySecondsAfterScaleOut: 0
  scaleUpTriggers:
    - githubEvent: {workflowJob: {}}
      duration: 30m
