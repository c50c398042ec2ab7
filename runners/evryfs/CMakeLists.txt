add_layer(
  codec.cc
  flags.cc
  inventory.cc
  manifests.cc
  module.cc
  module_needs.cc
  reports.cc
  runner_container.cc
  target.cc
  commands/doctor.cc
  commands/explain.cc
  commands/handback.cc
  controllers/pod_controller.cc
  controllers/pool_controller.cc
  controllers/source.cc
  controllers/token_keeper.cc
  controllers/tracker.cc
  rules/pod_plan.cc
  rules/pool_plan.cc)

target_link_libraries(autoscaler_runners_evryfs PUBLIC autoscaler_runners_lifecycle)
