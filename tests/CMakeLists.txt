include("${PROJECT_SOURCE_DIR}/cmake/ClusterTests.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/Mutants.cmake")

find_package(Catch2 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

set(EXTERNAL_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Optional folder with ARC's CRDs and charts, and GitHub's example payloads")
set(OPTIMISED_BUILD "${PROJECT_SOURCE_DIR}/build" CACHE PATH
    "The build whose black-box tests a build with sanitizers runs")

set(modules autoscaler_runners_evryfs autoscaler_runners_gitlab_runner autoscaler_runners_scale_set
  autoscaler_runners_summerwind autoscaler_scaling_hra)

add_layer(
  support/deliveries.cc
  support/fake_actions.cc
  support/fake_github.cc
  support/fake_github_jobs.cc
  support/fake_gitlab.cc
  support/fake_kubelet.cc
  support/fake_scale_sets.cc
  support/fake_scale_sets_jobs.cc
  support/local_cluster.cc
  support/service_process.cc
  support/system.cc
  support/tcp.cc
  support/test_loop.cc)
target_link_libraries(autoscaler_tests
  PUBLIC autoscaler_modules ${modules}
  PRIVATE cpp-jwt::cpp-jwt)
# Only for the files that use them, because a path keeps other clones from sharing an object.
set_property(SOURCE support/system.cc PROPERTY COMPILE_DEFINITIONS
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" EXTERNAL_TEST_DATA="${EXTERNAL_TEST_DATA}")
set_property(SOURCE support/service_process.cc PROPERTY COMPILE_DEFINITIONS
  SERVICE_BINARY="$<TARGET_FILE:runner-autoscaler>")

add_library(test_main STATIC support/main.cc)
target_link_libraries(test_main PUBLIC autoscaler_tests Catch2::Catch2)
# Test cases gain nothing from optimisation, and compile much faster without.
target_compile_options(test_main PUBLIC -O0)

if(Catch2_VERSION VERSION_LESS 3)
  set(catch_header <catch2/catch.hpp>)
else()
  set(catch_header <catch2/catch_test_macros.hpp>)
endif()
add_precompiled_headers(catch_pch ${standard_headers} ${asio_headers} ${catch_header} <rapidcheck.h>)
add_own_precompiled_headers(cluster_pch autoscaler_tests
  ${catch_header} <tests/support/service_process.h> <tests/support/tcp.h>)
target_compile_options(catch_pch PRIVATE -O0)
target_compile_options(cluster_pch PRIVATE -O0)

add_executable(unit-tests
  common/curl_transport_test.cc
  common/documents_test.cc
  common/json_test.cc
  common/log_test.cc
  common/loop_test.cc
  common/text_formats_test.cc
  common/toml_test.cc
  evryfs/rules_test.cc
  github/client_test.cc
  github/credentials_test.cc
  github/listing_cache_test.cc
  github/visibility_cache_test.cc
  github/webhook_test.cc
  gitlab/rules_test.cc
  health/diagnosis_test.cc
  k8s/config_test.cc
  k8s/node_labels_test.cc
  k8s/work_queue_test.cc
  runners/life_test.cc
  runners/plans_test.cc
  runners/pod_test.cc
  scale_sets/codec_test.cc
  scale_sets/rules_test.cc
  scaling/hra/churn_test.cc
  scaling/hra/pools_test.cc
  scaling/hra/ledger_format_test.cc
  scaling/hra/rules/ledger_test.cc
  scaling/hra/rules/pull_metrics_test.cc
  scaling/hra/rules/replicas_test.cc
  scaling/hra/rules/router_test.cc
  scaling/hra/rules/unplaced_test.cc
  scaling/hra/rules/waiting_test.cc
  scaling/rules/experience_test.cc
  scaling/rules/schedule_test.cc
  scaling/rules/shares_test.cc
  scaling/rules/tenancy_test.cc
  scripts/install_cluster_tools_test.cc
  server/config_test.cc
  server/listener_test.cc)
target_link_libraries(unit-tests PRIVATE test_main simulated_worlds rapidcheck)
target_precompile_headers(unit-tests REUSE_FROM catch_pch)
add_test(NAME unit COMMAND unit-tests)
# The sanitizers need only reach the code, which the first tenth of the cases does.
set_tests_properties(unit PROPERTIES ENVIRONMENT
  "RC_PARAMS=seed=1 max_success=$<IF:$<BOOL:${RUNNER_AUTOSCALER_SANITIZE}>,200,2000>")

add_library(fleet STATIC e2e/scenario.cc health/views.cc runners/fleet.cc scale_sets/set_fleet.cc)
target_link_libraries(fleet PUBLIC test_main)
target_precompile_headers(fleet REUSE_FROM cluster_pch)

# These run the product's classes in their own process, on a real etcd and kube-apiserver.
set(component_tests
  k8s/controller_test.cc
  k8s/store_test.cc
  runners/stale_cache_test.cc
  scaling/hra/engine_test.cc
  scaling/hra/leadership_test.cc
  scaling/hra/recovery_test.cc
  scaling/hra/start_test.cc
  server/status_guard_test.cc)
add_executable(component-tests ${component_tests})
target_link_libraries(component-tests PRIVATE fleet)
target_precompile_headers(component-tests REUSE_FROM cluster_pch)
add_dependencies(component-tests runner-autoscaler)
add_test_in_parts(component 2 PROGRAM component-tests SOURCES ${component_tests})

# These drive the built binary.
set(cluster_tests
  deploy/chart_test.cc
  deploy/image_test.cc
  deploy/permissions_test.cc
  e2e/budgets_test.cc
  e2e/changes_test.cc
  e2e/counting_test.cc
  e2e/crds_test.cc
  e2e/cutover_test.cc
  e2e/doctor_test.cc
  e2e/explain_test.cc
  e2e/http_test.cc
  e2e/leaders_test.cc
  e2e/lifecycle_test.cc
  e2e/limits_test.cc
  e2e/modules_test.cc
  e2e/observing_test.cc
  e2e/setup_test.cc
  e2e/overflow_test.cc
  e2e/polling_test.cc
  e2e/rotation_test.cc
  e2e/routing_test.cc
  e2e/running_test.cc
  e2e/schedules_test.cc
  e2e/staleness_test.cc
  e2e/tenancy_test.cc
  scripts/demo_test.cc)
add_black_box_program(cluster-tests ${cluster_tests})

# These do too, beside kube-controller-manager.
set(runner_tests
  evryfs/evryfs_test.cc
  health/views_test.cc
  health/usage_test.cc
  health/replicas_health_test.cc
  runners/changes_test.cc
  runners/counts_test.cc
  runners/faults_test.cc
  runners/health_test.cc
  runners/jit_test.cc
  runners/jobs_test.cc
  runners/manifests_test.cc
  runners/pools_test.cc
  runners/takeover_test.cc
  runners/tenancy_test.cc
  runners/whole_system_test.cc
  scale_sets/arc_test.cc
  scale_sets/commands_test.cc
  scale_sets/runners_test.cc
  scale_sets/sessions_test.cc
  sharing/fallback_test.cc
  sharing/kinds_test.cc
  sharing/spares_test.cc
  upgrade/snapshot.cc
  upgrade/upgrade_test.cc)
add_black_box_program(runner-tests ${runner_tests})

# These have the controllers of Deployments beside them, which the others must not.
set(gitlab_tests gitlab/managers_test.cc gitlab/registrations_test.cc gitlab/site.cc)
add_black_box_program(gitlab-tests ${gitlab_tests})

set(cluster PROGRAM cluster-tests SOURCES ${cluster_tests})
set(runners PROGRAM runner-tests SOURCES ${runner_tests})
set(gitlab PROGRAM gitlab-tests SOURCES ${gitlab_tests})
set(binary "TEST_BINARY=$<TARGET_FILE:runner-autoscaler>")
# Each of these tags has an entry of its own below.
set(usual "~[arc-crds]~[demo]~[image]~[load]~[optimised]~[payloads]~[set-charts]~[other-crds]~[whole]")

# The second run of a case tagged [e2e] is on ARC's CRDs, as well as under the sanitizers.
if(RUNNER_AUTOSCALER_SANITIZE AND EXISTS "${EXTERNAL_TEST_DATA}/arc-crds")
  set(on_arc_crds TAGS "[e2e]${usual}" ENVIRONMENT ${binary} "TEST_CRDS=${EXTERNAL_TEST_DATA}/arc-crds")
  add_test_in_parts(cluster-on-arc-crds 2 ${cluster} ${on_arc_crds})
  add_test_in_parts(runners-on-arc-crds 3 ${runners} ${on_arc_crds})
  add_test_in_parts(gitlab-on-its-crds 2 ${gitlab} TAGS "~[our-crds]" ENVIRONMENT ${binary} "TEST_CRDS=${EXTERNAL_TEST_DATA}/arc-crds")
  string(APPEND usual "~[e2e]")
else()
  add_test_in_parts(gitlab 2 ${gitlab} ENVIRONMENT ${binary})
endif()
add_test_in_parts(cluster 4 ${cluster} TAGS ${usual} ENVIRONMENT ${binary})
add_test_in_parts(runners 5 ${runners} TAGS ${usual} ENVIRONMENT ${binary})

# One case to an entry, so that a skip can hide no failure.
add_test(NAME arc-crds COMMAND cluster-tests "[arc-crds]")
add_test(NAME published-payloads COMMAND cluster-tests "[payloads]")
add_test(NAME other-crds COMMAND cluster-tests "[other-crds]")
set_tests_properties(arc-crds published-payloads other-crds PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
add_test(NAME scale-set-charts COMMAND runner-tests "[set-charts]")
set_tests_properties(scale-set-charts PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
set_tests_properties(published-payloads scale-set-charts PROPERTIES ENVIRONMENT ${binary})

# The demo builds and runs the release preset, whichever build asks for it.
if(PROJECT_BINARY_DIR STREQUAL "${PROJECT_SOURCE_DIR}/build")
  add_test(NAME demo COMMAND cluster-tests "[demo]")
endif()

add_library(simulated_worlds STATIC
  simulation/checks.cc
  simulation/replicas.cc
  simulation/runners/checks.cc
  simulation/runners/world.cc
  simulation/scale_sets/nested_budgets.cc
  simulation/scale_sets/world.cc
  simulation/sharing_checks.cc
  simulation/simulated_store.cc
  simulation/world.cc)
target_link_libraries(simulated_worlds PUBLIC autoscaler_tests PRIVATE nlohmann_json::nlohmann_json)
use_precompiled_headers(simulated_worlds)

add_executable(simulation simulation/simulation.cc)
target_link_libraries(simulation PRIVATE simulated_worlds rapidcheck)
use_precompiled_headers(simulation)
add_test(NAME simulation COMMAND simulation)

add_library(runner_simulation OBJECT simulation/runners/runners_test.cc)
target_link_libraries(runner_simulation PUBLIC test_main simulated_worlds rapidcheck)
target_precompile_headers(runner_simulation REUSE_FROM catch_pch)
add_executable(scale-set-simulation simulation/scale_sets/scale_sets_test.cc)
target_link_libraries(scale-set-simulation PRIVATE test_main simulated_worlds rapidcheck)
target_precompile_headers(scale-set-simulation REUSE_FROM catch_pch)
add_test(NAME budget-simulation COMMAND scale-set-simulation "[budgets]")
add_executable(runner-simulation)
target_link_libraries(runner-simulation PRIVATE runner_simulation)

if(RUNNER_AUTOSCALER_SANITIZE)
  add_test(NAME runner-simulation COMMAND runner-simulation "[random]")
  add_test(NAME scale-set-simulation COMMAND scale-set-simulation "~[long]~[budgets]")
  set_tests_properties(simulation runner-simulation scale-set-simulation budget-simulation PROPERTIES
    ENVIRONMENT "RC_PARAMS=seed=1 max_success=15")
else()
  add_test(NAME runner-simulation COMMAND runner-simulation)
  set_tests_properties(simulation PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=1000")
  add_test(NAME scale-set-simulation COMMAND scale-set-simulation "~[budgets]")
  set_tests_properties(scale-set-simulation budget-simulation PROPERTIES
    ENVIRONMENT "RC_PARAMS=seed=1 max_success=100")
  set_tests_properties(runner-simulation PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

  set(rules runners/lifecycle/rules)
  add_mutant(mutant-trusts-pod-status ${rules}/leaving.cc "!life.may_be_registered() || is" "!pod.started || is")
  add_mutant(mutant-trusts-one-list ${rules}/leaving.cc "!life.may_be_registered() || is"
             "!life.may_be_registered() || (!life.job && life.fresh.state == Listed::absent) || is")
  add_mutant(mutant-trusts-busy-flag ${rules}/life.cc "(marks.busy_since && !marks.job_ended)"
             "(marks.busy_since && !life.pod->ephemeral)")

  add_executable(node-tests node/node.cc node/node_test.cc)
  target_link_libraries(node-tests PRIVATE test_main)
  target_precompile_headers(node-tests REUSE_FROM cluster_pch)
  add_dependencies(node-tests runner-autoscaler)
  add_test(NAME real-node COMMAND "${PROJECT_SOURCE_DIR}/scripts/local-node" $<TARGET_FILE:node-tests>)
  # It needs a cluster that has nothing installed.
  add_test(NAME quickstart COMMAND "${PROJECT_SOURCE_DIR}/scripts/local-node" $<TARGET_FILE:node-tests> "[quickstart]")
  set_tests_properties(quickstart PROPERTIES SKIP_RETURN_CODE 77)
  set_tests_properties(real-node PROPERTIES SKIP_RETURN_CODE 77 COST 1000)

  add_executable(github-stand-in support/github_stand_in.cc)
  target_link_libraries(github-stand-in PRIVATE autoscaler_tests)
  use_precompiled_headers(github-stand-in)

  add_executable(soak soak/soak.cc)
  target_link_libraries(soak PRIVATE autoscaler_tests)
  use_precompiled_headers(soak)
  add_dependencies(soak runner-autoscaler)

  # The sanitizers need far more memory and time than these allow.
  add_test(NAME whole-system COMMAND runner-tests "[whole]")
  add_test(NAME optimised-only COMMAND cluster-tests "[optimised]")
  add_test(NAME image COMMAND cluster-tests "[image]")
  set_tests_properties(image PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
  add_timed_test(load cluster-tests "[load]")
  add_test(NAME short-soak COMMAND soak 600)
endif()

# The fuzzers get their own copy of the parsers, compiled to report coverage. Other builds compile
# the targets alone, so that they are still checked.
set(fuzzers annotation delivery documents duration gitlab scale_set watch)
if(RUNNER_AUTOSCALER_SANITIZE)
  set(parsers
    common/formats/documents.cc
    common/formats/json.cc
    common/formats/toml_reader.cc
    common/formats/toml_writer.cc
    common/http/url.cc
    common/text.cc
    common/time.cc
    github/scale_sets/codec.cc
    github/webhooks/workflow_job.cc
    k8s/cache/watch_framer.cc
    k8s/codec.cc
    runners/evryfs/codec.cc
    runners/gitlab_runner/codec.cc
    runners/gitlab_runner/render/config.cc
    runners/gitlab_runner/render/secret.cc
    runners/lifecycle/marks_codec.cc
    runners/lifecycle/pod_codec.cc
    runners/scale_set/codec.cc
    runners/summerwind/codec.cc
    runners/summerwind/targets.cc
    scaling/hra/codec.cc
    scaling/hra/ledger_format.cc
    scaling/hra/rules/ledger.cc
    scaling/schedule_codec.cc)
  list(TRANSFORM parsers PREPEND "${PROJECT_SOURCE_DIR}/")
  add_library(fuzzed_parsers OBJECT ${parsers})
  target_link_libraries(fuzzed_parsers PUBLIC ${modules} Boost::url rapidjson_headers toml_headers
                                              yaml-cpp::yaml-cpp)
  target_compile_options(fuzzed_parsers PRIVATE -O1 -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()
foreach(name IN LISTS fuzzers)
  if(RUNNER_AUTOSCALER_SANITIZE)
    add_executable(fuzz-${name} fuzz/${name}.cc)
    target_link_libraries(fuzz-${name} PRIVATE fuzzed_parsers)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    # New inputs go to the first folder, so the seeds stay as they are.
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/corpus/${name}")
    add_timed_test(fuzz-${name} fuzz-${name} -max_total_time=4 -seed=1 -timeout=10
                   corpus/${name} "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${name}")
  else()
    add_library(fuzz-${name} OBJECT fuzz/${name}.cc)
    target_link_libraries(fuzz-${name} PRIVATE ${modules})
  endif()
  target_include_directories(fuzz-${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
endforeach()
