add_executable(bare-server bare_server.cc)
target_link_libraries(bare-server PRIVATE autoscaler_common OpenSSL::SSL rapidjson_headers)

add_layer(bursts.cc figures.cc load.cc reaction.cc runners.cc pools.cc scale_sets.cc start.cc subject.cc
  throughput.cc)
target_link_libraries(autoscaler_bench PUBLIC autoscaler_tests PRIVATE OpenSSL::SSL)
target_compile_definitions(autoscaler_bench PRIVATE BARE_SERVER="$<TARGET_FILE:bare-server>")

add_executable(benchmark main.cc)
target_link_libraries(benchmark PRIVATE autoscaler_bench CLI11::CLI11)
add_dependencies(benchmark bare-server runner-autoscaler)

target_sources(unit-tests PRIVATE "${PROJECT_SOURCE_DIR}/tests/bench/figures_test.cc")
target_link_libraries(unit-tests PRIVATE autoscaler_bench)

# Only that it runs: its figures are not judged.
add_test(NAME short-benchmark COMMAND benchmark --short)
