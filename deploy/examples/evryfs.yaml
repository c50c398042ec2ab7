# A pool that keeps one runner more than are busy, and one that webhooks drive. docs/evryfs.md explains them.
apiVersion: garo.tietoevry.com/v1alpha1
kind: GithubActionRunner
metadata:
  name: builders
spec:
  organization: acme
  minRunners: 1
  maxRunners: 6
  podTemplateSpec:
    spec:
      containers:
        - name: runner
          image: registry.example.com/github-actions-runner:2
          envFrom: [{secretRef: {name: builders-regtoken}}]
          env:
            - {name: GH_ORG, value: acme}
            - {name: ACTIONS_RUNNER_INPUT_LABELS, value: builders}
---
apiVersion: garo.tietoevry.com/v1alpha1
kind: GithubActionRunner
metadata:
  name: bursts
  annotations:
    runner-autoscaler.dev/labels: bursts
spec:
  organization: acme
  minRunners: 0
  maxRunners: 20
  podTemplateSpec:
    spec:
      containers:
        - name: runner
          image: registry.example.com/github-actions-runner:2
          envFrom: [{secretRef: {name: bursts-regtoken}}]
          env:
            - {name: GH_ORG, value: acme}
            - {name: RUNNER_ARGS, value: --ephemeral --labels bursts}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata:
  name: bursts
spec:
  scaleTargetRef: {kind: GithubActionRunner, name: bursts}
  minReplicas: 0
  maxReplicas: 20
  scaleUpTriggers:
    - githubEvent: {workflowJob: {}}
      duration: 30m
