add_layer(
  access.cc
  event_recorder.cc
  judge.cc
  leftovers.cc
  lifecycle.cc
  marks_codec.cc
  pod_codec.cc
  runner_lists.cc
  tokens.cc
  drains/disruption_budgets.cc
  drains/nodes.cc
  rules/ending.cc
  rules/health.cc
  rules/leaving.cc
  rules/life.cc
  rules/readings.cc
  rules/sizing.cc)

target_link_libraries(autoscaler_runners_lifecycle PUBLIC autoscaler_scaling)
