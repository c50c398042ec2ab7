add_layer(
  metrics.cc
  page_head.cc
  page_jobs.cc
  page_pools.cc
  status.cc
  status_guard.cc
  status_page.cc
  timings.cc)

target_link_libraries(autoscaler_server_status PUBLIC autoscaler_scaling PRIVATE prometheus-cpp::core)
