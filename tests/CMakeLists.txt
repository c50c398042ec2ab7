find_package(Catch2 CONFIG REQUIRED)

set(EXTERNAL_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Optional folder with ARC's CRDs in arc-crds/ and GitHub's example payloads in payloads/")

add_layer(
  support/deliveries.cc
  support/fake_github.cc
  support/local_cluster.cc
  support/service_process.cc
  support/system.cc
  support/tcp.cc
  support/test_loop.cc)
target_link_libraries(autoscaler_tests PUBLIC autoscaler_server PRIVATE cpp-jwt::cpp-jwt)
target_compile_definitions(autoscaler_tests PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  EXTERNAL_TEST_DATA="${EXTERNAL_TEST_DATA}"
  SERVICE_BINARY="$<TARGET_FILE:runner-autoscaler>")

add_executable(github-stand-in support/github_stand_in.cc)
target_link_libraries(github-stand-in PRIVATE autoscaler_tests)

add_library(test_main STATIC support/main.cc)
target_link_libraries(test_main PUBLIC autoscaler_tests Catch2::Catch2)
# Test cases gain nothing from optimisation, and compile much faster without.
target_compile_options(test_main PUBLIC -O0)

add_executable(unit-tests
  common/curl_transport_test.cc
  common/json_test.cc
  common/loop_test.cc
  common/text_formats_test.cc
  github/client_test.cc
  github/visibility_cache_test.cc
  github/webhook_test.cc
  k8s/config_test.cc
  k8s/work_queue_test.cc
  scaling/ledger_format_test.cc
  scaling/rules/ledger_test.cc
  scaling/rules/replicas_test.cc
  scaling/rules/router_test.cc
  scripts/install_cluster_tools_test.cc
  server/config_test.cc
  server/listener_test.cc)
target_link_libraries(unit-tests PRIVATE test_main)
add_test(NAME unit COMMAND unit-tests)

# These start a real etcd and kube-apiserver.
add_executable(cluster-tests
  e2e/counting_test.cc
  e2e/crds_test.cc
  e2e/http_test.cc
  e2e/lifecycle_test.cc
  e2e/routing_test.cc
  k8s/store_test.cc
  scaling/engine_test.cc
  scripts/demo_test.cc)
target_link_libraries(cluster-tests PRIVATE test_main yaml-cpp::yaml-cpp)
add_dependencies(cluster-tests runner-autoscaler)
add_test(NAME cluster COMMAND cluster-tests "~[demo]")

if(EXISTS "${EXTERNAL_TEST_DATA}/arc-crds")
  add_test(NAME end-to-end-on-arc-crds COMMAND cluster-tests "[e2e]")
  set_tests_properties(end-to-end-on-arc-crds PROPERTIES
    ENVIRONMENT "TEST_CRDS=${EXTERNAL_TEST_DATA}/arc-crds")
endif()

# The demo builds and runs the release preset, whichever build asks for it.
if(PROJECT_BINARY_DIR STREQUAL "${PROJECT_SOURCE_DIR}/build")
  add_test(NAME demo COMMAND cluster-tests "[demo]")
endif()
