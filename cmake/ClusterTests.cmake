# Tests on a real API server spend most of their time waiting, so they run in parts, side by side.
# Each part is one process, and starts its own API server.

# add_test_in_parts(NAME COUNT PROGRAM name SOURCES file... [TAGS filter] [ENVIRONMENT setting...])
# deals the files out to the tests NAME-1 to NAME-COUNT. The last part is whatever the others leave,
# so no case can fall between them.
function(add_test_in_parts name count)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "PROGRAM;TAGS" "SOURCES;ENVIRONMENT")
  list(FILTER arg_SOURCES INCLUDE REGEX "_test[.]cc$")
  set(part 0)
  foreach(source IN LISTS arg_SOURCES)
    math(EXPR part "${part} % ${count} + 1")
    if(part LESS count)
      cmake_path(GET source STEM stem)
      list(APPEND filters_${part} "[#${stem}]${arg_TAGS}")
      string(APPEND filters_${count} "~[#${stem}]")
    endif()
  endforeach()
  string(APPEND filters_${count} "${arg_TAGS}")

  foreach(part RANGE 1 ${count})
    list(JOIN filters_${part} "," filter)
    add_test(NAME ${name}-${part} COMMAND ${arg_PROGRAM} --filenames-as-tags "${filter}")
    set_tests_properties(${name}-${part} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}")
  endforeach()
endfunction()

# add_timed_test(NAME COMMAND...) adds a test beside which no other may run.
function(add_timed_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES RUN_SERIAL TRUE LABELS timed)
endfunction()

# add_black_box_program(NAME SOURCE...) makes a program whose tests drive the built binary. The
# sanitizers' build borrows the optimised one, since only the binary under test differs.
function(add_black_box_program name)
  if(RUNNER_AUTOSCALER_SANITIZE)
    add_executable(${name} IMPORTED)
    set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${OPTIMISED_BUILD}/${name}")
  else()
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE fleet nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
    target_precompile_headers(${name} REUSE_FROM cluster_pch)
    add_dependencies(${name} runner-autoscaler)
  endif()
endfunction()
