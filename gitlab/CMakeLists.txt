add_layer(
  client.cc
  options.cc)

target_link_libraries(autoscaler_gitlab PUBLIC autoscaler_common)
