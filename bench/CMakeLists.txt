add_executable(bench-reaction reaction.cc)
target_link_libraries(bench-reaction PRIVATE autoscaler_tests)
add_dependencies(bench-reaction runner-autoscaler)

# A benchmark, not a timed test: this checks only that a short form runs.
add_test(NAME bench-runs COMMAND bench-reaction 5)
