add_layer(
  config.cc
  config_github.cc
  flag_table.cc
  flags.cc
  webhook_secrets.cc)

target_link_libraries(autoscaler_server_cli PUBLIC autoscaler_scaling autoscaler_server_http PRIVATE CLI11::CLI11)
