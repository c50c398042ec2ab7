# A scale set, for the `scale-sets` controller. ARC's gha-runner-scale-set chart makes one like it.
# Its Secret holds github_token, or github_app_id, github_app_installation_id and github_app_private_key.
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata:
  name: builders
  annotations:
    runner-autoscaler.dev/time-zone: Europe/Berlin
    runner-autoscaler.dev/scheduled-overrides: |
      - startTime: "2026-01-05T08:00:00+01:00"
        endTime: "2026-01-05T18:00:00+01:00"
        recurrenceRule: {frequency: Daily}
        minReplicas: 2
spec:
  githubConfigUrl: https://github.com/acme
  githubConfigSecret: github
  runnerScaleSetLabels: [linux]
  maxRunners: 20
  template:
    spec:
      containers:
        - name: runner
          image: ghcr.io/actions/actions-runner:latest
          command: [/home/runner/run.sh]
