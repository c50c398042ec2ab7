add_layer(
  codec.cc
  draft.cc
  flags.cc
  input_reader.cc
  inventory.cc
  module.cc
  module_needs.cc
  reports.cc
  commands/doctor.cc
  commands/handback.cc
  controllers/bindings.cc
  controllers/budget_counter.cc
  controllers/event_recorder.cc
  controllers/pool_controller.cc
  controllers/preview.cc
  controllers/registrar.cc
  controllers/revoker.cc
  controllers/secret_writer.cc
  controllers/workloads.cc
  render/config.cc
  render/secret.cc
  render/workload.cc
  rules/jobs.cc
  rules/registrations.cc)

target_link_libraries(autoscaler_runners_gitlab_runner PUBLIC autoscaler_gitlab autoscaler_runners_lifecycle)
