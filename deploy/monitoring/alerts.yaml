# A Prometheus rule file. For the Prometheus Operator, the chart's prometheusRule.enabled installs it.
# Every replica reports the same pools, so those metrics are reduced with max.
groups:
  - name: runner-autoscaler
    rules:
      - alert: RunnerAutoscalerAbsent
        expr: absent(runner_autoscaler_pools)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is being scraped, and GitHub does not send a delivery twice.
      - alert: RunnerAutoscalerNotStoring
        expr: sum by (job) (rate(runner_autoscaler_deliveries_total{outcome="unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Deliveries get 503. /status gives the cause.
      - alert: RunnerAutoscalerRefusingSignatures
        expr: >-
          sum by (job) (rate(runner_autoscaler_deliveries_total{outcome="unauthorized"}[10m]))
          > 0.5 * sum by (job) (rate(runner_autoscaler_deliveries_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most deliveries have a bad signature. Compare the secret with GitHub's.
      - alert: RunnerAutoscalerNoLeader
        expr: max by (job) (runner_autoscaler_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so nothing is scaled or recovered.
      - alert: RunnerAutoscalerWatchStale
        expr: runner_autoscaler_watch_up == 0 or runner_autoscaler_watch_age_seconds > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot follow {{ $labels.kind }}.'
      - alert: RunnerAutoscalerJobWaiting
        expr: max by (job, namespace, pool, kind) (runner_autoscaler_longest_wait_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has waited 20 minutes. Run runner-autoscaler explain --pool {{ $labels.namespace }}/{{ $labels.pool }}
      - alert: RunnerAutoscalerPoolNeedsAttention
        expr: max by (job, namespace, pool, kind) (runner_autoscaler_faults) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A pool is in trouble. Run runner-autoscaler explain --pool {{ $labels.namespace }}/{{ $labels.pool }}
      - alert: RunnerAutoscalerJobsMatchNoPool
        expr: max by (job) (runner_autoscaler_unmatched_jobs) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Self-hosted jobs match no pool, and nobody has started them. /status names them.
      - alert: RunnerAutoscalerWritesReverted
        expr: sum by (job) (increase(runner_autoscaler_reverts_total[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Something keeps undoing our writes. Look for FieldsReverted Events.
      - alert: RunnerAutoscalerRecoveryBehind
        expr: max by (job) (runner_autoscaler_recovery_lag_seconds) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Missed deliveries are not being replayed. Run doctor.
      - alert: RunnerAutoscalerGuessing
        expr: sum by (job) (rate(runner_autoscaler_visibility_guesses_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Jobs are routed without GitHub's word on runner groups. Run doctor.
      - alert: RunnerAutoscalerRateLimitLow
        expr: github_rate_limit_remaining < 0.1 * github_rate_limit
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Under a tenth of GitHub's rate limit is left, so polls and recovery have stopped.
