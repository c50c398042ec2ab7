# A Prometheus rule file for the `runners` and `scale-sets` controllers, to use beside alerts.yaml.
groups:
  - name: runner-autoscaler-runners
    rules:
      - alert: RunnerAutoscalerNotManagingRunners
        expr: >-
          max by (job) (runner_autoscaler_managing_runners) == 0
          unless max by (job) (runner_autoscaler_arc_lease_held + runner_autoscaler_dry_run) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica makes or removes runners. Run doctor.
      - alert: RunnerAutoscalerPoolHasNoRunner
        expr: >-
          sum by (job, namespace, kind, name) (runner_autoscaler_runners{state=~"pending|registering"}) > 0
          unless sum by (job, namespace, kind, name) (runner_autoscaler_runners{state="registered"}) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: >-
            No runner comes online. Run kubectl -n {{ $labels.namespace }} describe {{ $labels.kind }}
            {{ $labels.name }}.
      - alert: RunnerAutoscalerRunnersFailing
        expr: >-
          sum by (job, reason) (increase(runner_autoscaler_runner_events_total{
          reason=~"NoRegistrationToken|FailedCreate|NeverRegistered|RunnerFailed|RunnerUnhealthy|FailedUnregister"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: It keeps happening. Run kubectl get events -A --field-selector reason={{ $labels.reason }}.
      - alert: RunnerAutoscalerJobInterrupted
        expr: sum by (job) (increase(runner_autoscaler_runner_events_total{reason="JobInterrupted"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A running job lost its pod. Run kubectl get events -A --field-selector reason=JobInterrupted.
