# Runners of GitHub's own image, with no registration token. The service must make their pods, with
# --controllers=webhook,autoscaler,runners.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata:
  name: payments
  annotations:
    runner-autoscaler.dev/registration: jit
spec:
  template:
    spec:
      organization: acme
      group: Payments
      labels: [payments]
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: payments
spec:
  scaleTargetRef: {name: payments}
  minReplicas: 0
  maxReplicas: 10
  scaleUpTriggers:
    - githubEvent: {workflowJob: {}}
      duration: 30m
