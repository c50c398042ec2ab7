add_subdirectory(cli)
add_subdirectory(commands)
add_subdirectory(http)
add_subdirectory(status)

add_layer(
  file_watch.cc
  library_pages.cc
  routes.cc
  service.cc)
target_link_libraries(autoscaler_server PUBLIC
  autoscaler_server_cli autoscaler_server_commands autoscaler_server_http autoscaler_server_status)

# Nothing else of the product sees more than one kind of pool.
add_library(autoscaler_modules STATIC modules.cc)
use_precompiled_headers(autoscaler_modules)
target_link_libraries(autoscaler_modules PUBLIC autoscaler_server PRIVATE
  autoscaler_runners_evryfs
  autoscaler_runners_gitlab_runner
  autoscaler_runners_scale_set
  autoscaler_runners_summerwind
  autoscaler_scaling_hra)

add_executable(runner-autoscaler main.cc)
target_link_libraries(runner-autoscaler PRIVATE autoscaler_modules)
