add_layer(
  file_watch.cc
  routes.cc
  service.cc
  cli/config.cc
  cli/config_github.cc
  cli/flag_table.cc
  cli/flags.cc
  cli/webhook_secrets.cc
  commands/commands.cc
  commands/doctor.cc
  commands/doctor_cluster.cc
  commands/doctor_github.cc
  commands/doctor_pools.cc
  commands/doctor_runners.cc
  commands/explain.cc
  commands/explanation.cc
  commands/handback.cc
  commands/handback_runners.cc
  commands/hra_edit.cc
  commands/invocation.cc
  commands/job_input.cc
  commands/output.cc
  commands/release.cc
  commands/send.cc
  http/connection_table.cc
  http/listen_address.cc
  http/listener.cc
  http/session.cc
  http/tls_context.cc
  status/metrics.cc
  status/metrics_pools.cc
  status/metrics_runners.cc
  status/metrics_timings.cc
  status/status.cc
  status/status_page.cc)

target_link_libraries(autoscaler_server
  PUBLIC autoscaler_runners autoscaler_scaling
  PRIVATE CLI11::CLI11 OpenSSL::SSL prometheus-cpp::core)

add_executable(runner-autoscaler main.cc)
target_link_libraries(runner-autoscaler PRIVATE autoscaler_server)
