add_layer(
  metrics.cc
  status.cc
  status_page.cc
  timings.cc)

target_link_libraries(autoscaler_server_status PUBLIC autoscaler_scaling PRIVATE prometheus-cpp::core)
