# A Prometheus rule file for the `gitlab` and `evryfs` controllers, to use beside alerts.yaml. The second also has
# those in runner-alerts.yaml.
groups:
  - name: runner-autoscaler-operators
    rules:
      - alert: RunnerAutoscalerNotManagingGitLab
        expr: max by (job) (runner_autoscaler_managing_gitlab) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica looks after GitLab's pools, so no token is rotated. Run doctor.
      - alert: RunnerAutoscalerNotManagingEvryfs
        expr: max by (job) (runner_autoscaler_managing_evryfs) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica looks after the GithubActionRunners. Run doctor.
      - alert: RunnerAutoscalerGitLabRunnerMayBeOrphaned
        expr: sum by (job) (increase(runner_autoscaler_gitlab_events_total{reason="RunnerMayBeOrphaned"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            GitLab may have a runner that nothing uses. Run kubectl get events -A
            --field-selector reason=RunnerMayBeOrphaned.
