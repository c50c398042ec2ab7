add_layer(
  config.cc
  config_github.cc
  connection_table.cc
  file_watch.cc
  flags.cc
  listen_address.cc
  listener.cc
  metrics.cc
  routes.cc
  service.cc
  session.cc
  tls_context.cc
  webhook_secrets.cc)

target_link_libraries(autoscaler_server
  PUBLIC autoscaler_scaling
  PRIVATE CLI11::CLI11 OpenSSL::SSL prometheus-cpp::core)

add_executable(runner-autoscaler main.cc)
target_link_libraries(runner-autoscaler PRIVATE autoscaler_server)
