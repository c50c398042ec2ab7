# A pool on Windows nodes. It gets no Docker sidecar, which is a Linux container.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata:
  name: windows
spec:
  template:
    spec:
      organization: acme
      labels: [desktop]
      # Your own. It registers with GITHUB_URL, RUNNER_ORG, RUNNER_NAME, RUNNER_LABELS, RUNNER_GROUP
      # and RUNNER_TOKEN, and passes --ephemeral when RUNNER_EPHEMERAL is true.
      image: registry.example.com/actions-runner:ltsc2022
      workDir: C:\runner\_work
      nodeSelector:
        kubernetes.io/os: windows
        kubernetes.io/arch: amd64
      tolerations:
        - {key: os, value: windows, effect: NoSchedule}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: windows
spec:
  scaleTargetRef: {name: windows}
  minReplicas: 0
  maxReplicas: 5
  scaleUpTriggers:
    - githubEvent: {workflowJob: {}}
      duration: 30m
