# add_mutant(NAME FILE from to) makes the test NAME, which passes if the runners' simulation finds a
# killed job once FILE has `to` in the place of `from`. The edited copy is linked ahead of the
# library that holds the original.
function(add_mutant name file from to)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${file}")
  file(READ "${PROJECT_SOURCE_DIR}/${file}" original)
  string(REPLACE "${from}" "${to}" edited "${original}")
  if(edited STREQUAL original)
    message(FATAL_ERROR "${file} no longer has what the test ${name} undoes: ${from}")
  endif()
  file(GENERATE OUTPUT "${name}.cc" CONTENT "${edited}")
  add_executable(${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.cc")
  target_link_libraries(${name} PRIVATE runner_simulation)
  add_test(NAME ${name} COMMAND ${name} "[random]")
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "is killed by us"
                                          ENVIRONMENT "RC_PARAMS=seed=1 max_success=300 noshrink=1")
endfunction()
