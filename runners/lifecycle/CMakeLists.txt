add_layer(
  access.cc
  runner_lists.cc
  tokens.cc)

target_link_libraries(autoscaler_runners_lifecycle PUBLIC autoscaler_scaling)
