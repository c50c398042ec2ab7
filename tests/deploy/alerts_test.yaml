rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: two healthy replicas raise nothing
    interval: 1m
    input_series:
      - {series: 'runner_autoscaler_pools{job="a",instance="1"}', values: 2+0x60}
      - {series: 'runner_autoscaler_leader{job="a",instance="1"}', values: 1+0x60}
      - {series: 'runner_autoscaler_leader{job="a",instance="2"}', values: 0+0x60}
      - {series: 'runner_autoscaler_watch_up{job="a",kind="k"}', values: 1+0x60}
      - {series: 'runner_autoscaler_watch_age_seconds{job="a",kind="k"}', values: 60+0x60}
      - {series: 'runner_autoscaler_deliveries_total{job="a",outcome="reserved"}', values: 0+9x60}
      - {series: 'runner_autoscaler_deliveries_total{job="a",outcome="unauthorized"}', values: 0+1x60}
      - {series: 'runner_autoscaler_deliveries_total{job="a",outcome="unavailable"}', values: 3+0x60}
      - {series: 'runner_autoscaler_longest_wait_seconds{job="a",pool="p"}', values: 40+0x60}
      - {series: 'runner_autoscaler_faults{job="a",pool="p"}', values: 0+0x60}
      - {series: 'runner_autoscaler_reverts_total{job="a"}', values: 0+0x30 1+0x30}
      - {series: 'runner_autoscaler_recovery_lag_seconds{job="a"}', values: 60+0x60}
      - {series: 'runner_autoscaler_visibility_guesses_total{job="a"}', values: 2+0x60}
      - {series: 'github_rate_limit{job="a"}', values: 5000+0x60}
      - {series: 'github_rate_limit_remaining{job="a"}', values: 1200+0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}
  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'runner_autoscaler_leader{job="a",instance="1"}', values: 0+0x60}
      - {series: 'runner_autoscaler_watch_up{job="a",kind="k"}', values: 0+0x60}
      - {series: 'runner_autoscaler_deliveries_total{job="a",outcome="unauthorized"}', values: 0+9x60}
      - {series: 'runner_autoscaler_deliveries_total{job="a",outcome="unavailable"}', values: 0+1x60}
      - {series: 'runner_autoscaler_longest_wait_seconds{job="a",pool="p"}', values: 0+60x60}
      - {series: 'runner_autoscaler_faults{job="a",pool="p"}', values: 1+0x60}
      - {series: 'runner_autoscaler_unmatched_jobs{job="a"}', values: 1+0x60}
      - {series: 'runner_autoscaler_reverts_total{job="a"}', values: 0+1x60}
      - {series: 'runner_autoscaler_recovery_lag_seconds{job="a"}', values: 0+60x60}
      - {series: 'runner_autoscaler_visibility_guesses_total{job="a"}', values: 0+1x60}
      - {series: 'github_rate_limit{job="a"}', values: 5000+0x60}
      - {series: 'github_rate_limit_remaining{job="a"}', values: 100+0x60}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 50m
        exp_samples: [{labels: '{}', value: 12}]
