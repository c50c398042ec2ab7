rule_files:
  - ../../deploy/monitoring/operator-alerts.yaml
  - ../../deploy/monitoring/runner-alerts.yaml
  - ../../deploy/monitoring/scale-set-alerts.yaml
tests:
  - name: a busy pool, one failure, a takeover and a dry run raise nothing
    interval: 1m
    input_series:
      - {series: 'runner_autoscaler_managing_runners{job="a",instance="1"}', values: 1+0x60}
      - {series: 'runner_autoscaler_managing_runners{job="a",instance="2"}', values: 0+0x60}
      - {series: 'runner_autoscaler_runners{job="a",name="p",state="pending"}', values: 3+0x60}
      - {series: 'runner_autoscaler_runners{job="a",name="p",state="registered"}', values: 1+0x60}
      - {series: 'runner_autoscaler_runners{job="a",name="idle",state="pending"}', values: 0+0x60}
      - {series: 'runner_autoscaler_runner_events_total{job="a",reason="RunnerCreated"}', values: 0+9x60}
      - {series: 'runner_autoscaler_runner_events_total{job="a",reason="RunnerFailed"}', values: 0+0x30 1+0x30}
      - {series: 'runner_autoscaler_managing_runners{job="takeover"}', values: 0+0x60}
      - {series: 'runner_autoscaler_arc_lease_held{job="takeover"}', values: 1+0x60}
      - {series: 'runner_autoscaler_dry_run{job="takeover"}', values: 0+0x60}
      - {series: 'runner_autoscaler_managing_runners{job="dry"}', values: 0+0x60}
      - {series: 'runner_autoscaler_arc_lease_held{job="dry"}', values: 0+0x60}
      - {series: 'runner_autoscaler_dry_run{job="dry"}', values: 1+0x60}
      - {series: 'runner_autoscaler_managing_scale_sets{job="a",pod="1"}', values: 1+0x60}
      - {series: 'runner_autoscaler_managing_scale_sets{job="a",pod="2"}', values: 0+0x60}
      - {series: 'runner_autoscaler_poll_age_seconds{job="a",pool="s"}', values: 50+0x60}
      - {series: 'runner_autoscaler_managing_gitlab{job="a",pod="1"}', values: 1+0x60}
      - {series: 'runner_autoscaler_managing_gitlab{job="a",pod="2"}', values: 0+0x60}
      - {series: 'runner_autoscaler_managing_evryfs{job="a"}', values: 1+0x60}
      - {series: 'runner_autoscaler_gitlab_events_total{job="a",reason="RunnerCreated"}', values: 0+1x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 55m, exp_samples: []}
  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'runner_autoscaler_managing_runners{job="a"}', values: 0+0x60}
      - {series: 'runner_autoscaler_arc_lease_held{job="a"}', values: 0+0x60}
      - {series: 'runner_autoscaler_dry_run{job="a"}', values: 0+0x60}
      - {series: 'runner_autoscaler_runners{job="a",name="p",state="pending"}', values: 2+0x60}
      - {series: 'runner_autoscaler_runners{job="a",name="p",state="registered"}', values: 0+0x60}
      - {series: 'runner_autoscaler_runner_events_total{job="a",reason="FailedCreate"}', values: 0+1x60}
      - {series: 'runner_autoscaler_runner_events_total{job="a",reason="JobInterrupted"}', values: 0+0x45 1+0x15}
      - {series: 'runner_autoscaler_managing_scale_sets{job="a"}', values: 0+0x60}
      - {series: 'runner_autoscaler_poll_age_seconds{job="a",pool="s"}', values: 0+60x60}
      - {series: 'runner_autoscaler_managing_gitlab{job="a"}', values: 0+0x60}
      - {series: 'runner_autoscaler_managing_evryfs{job="a"}', values: 0+0x60}
      - {series: 'runner_autoscaler_gitlab_events_total{job="a",reason="RunnerMayBeOrphaned"}', values: 0+0x45 1+0x15}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 50m
        exp_samples: [{labels: '{}', value: 9}]
