# A Prometheus rule file for the `scale-sets` controller, to use beside alerts.yaml and runner-alerts.yaml.
groups:
  - name: runner-autoscaler-scale-sets
    rules:
      - alert: RunnerAutoscalerNotManagingScaleSets
        expr: max by (job) (runner_autoscaler_managing_scale_sets) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica looks after the scale sets. Run doctor.
      - alert: RunnerAutoscalerScaleSetIsDeaf
        expr: max by (job, namespace, pool) (runner_autoscaler_poll_age_seconds) > 180
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            The set hears of no jobs. Run kubectl -n {{ $labels.namespace }} describe autoscalingrunnerset
            {{ $labels.pool }}.
