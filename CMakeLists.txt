cmake_minimum_required(VERSION 3.25)

include(cmake/PreferClang.cmake)
project(runner-autoscaler VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests, the GitHub stand-in and the benchmark" ON)
option(RUNNER_AUTOSCALER_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(RUNNER_AUTOSCALER_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/PrecompiledHeaders.cmake)
include(cmake/Layers.cmake)

add_subdirectory(common)
add_subdirectory(github)
add_subdirectory(gitlab)
add_subdirectory(k8s)
add_subdirectory(scaling)
add_subdirectory(runners)
add_subdirectory(server)

include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  # A sanitizer's timings would mean nothing.
  if(NOT RUNNER_AUTOSCALER_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()
