add_executable(bare-server bare_server.cc)
target_link_libraries(bare-server PRIVATE autoscaler_common OpenSSL::SSL rapidjson_headers)

add_layer(arrivals.cc bursts.cc figures.cc load.cc plot.cc pools.cc reaction.cc replay.cc runners.cc
  scale_sets.cc spares.cc start.cc steady.cc subject.cc throughput.cc wait.cc)
target_link_libraries(autoscaler_bench PUBLIC autoscaler_tests PRIVATE OpenSSL::SSL)
target_compile_definitions(autoscaler_bench PRIVATE BARE_SERVER="$<TARGET_FILE:bare-server>")

add_executable(benchmark main.cc)
target_link_libraries(benchmark PRIVATE autoscaler_bench CLI11::CLI11)
add_dependencies(benchmark bare-server node-tests runner-autoscaler)

target_sources(unit-tests PRIVATE "${PROJECT_SOURCE_DIR}/tests/bench/figures_test.cc"
  "${PROJECT_SOURCE_DIR}/tests/bench/replay_test.cc")
target_link_libraries(unit-tests PRIVATE autoscaler_bench)

# Only that it runs: its figures are not judged.
add_test(NAME short-benchmark COMMAND benchmark --short)
