# add_layer(SOURCES...) makes a library from the current folder, named after its path:
# scaling/hra gives autoscaler_scaling_hra. A subfolder is part of it, unless it has a
# CMakeLists.txt and so is a layer of its own.
#
# The repository root is not on the include path. Each layer exports a folder of links to its own
# headers, so "scaling/hra/pools.h" compiles only in targets that link autoscaler_scaling_hra.
function(add_layer)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY "${PROJECT_SOURCE_DIR}"
             OUTPUT_VARIABLE folder)
  file(GLOB_RECURSE headers RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS *.h)
  file(GLOB_RECURSE nested RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS CMakeLists.txt)
  list(REMOVE_ITEM nested "${folder}/CMakeLists.txt")
  foreach(layer IN LISTS nested)
    cmake_path(GET layer PARENT_PATH layer)
    list(FILTER headers EXCLUDE REGEX "^${layer}/")
  endforeach()

  set(exported "${CMAKE_CURRENT_BINARY_DIR}/include")
  file(REMOVE_RECURSE "${exported}")
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY "${exported}/${parent}")
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${header}" "${exported}/${header}" SYMBOLIC)
  endforeach()

  string(REPLACE "/" "_" library "autoscaler/${folder}")
  set(sources ${ARGN})
  set(rules ${ARGN})
  list(FILTER sources EXCLUDE REGEX "(^|/)rules/")
  list(FILTER rules INCLUDE REGEX "(^|/)rules/")
  add_library(${library} STATIC ${sources})
  target_include_directories(${library} PUBLIC "${exported}")
  use_precompiled_headers(${library})

  # Rules are compiled apart, so that no precompiled header shows them any I/O.
  if(rules)
    add_library(${library}_rules OBJECT ${rules})
    target_include_directories(${library}_rules PRIVATE $<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>)
    target_link_libraries(${library}_rules PRIVATE Boost::headers fmt::fmt Threads::Threads)
    target_compile_definitions(${library}_rules PRIVATE BOOST_ASIO_SEPARATE_COMPILATION)
    target_precompile_headers(${library}_rules REUSE_FROM pure_pch)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${library}_rules>)
  endif()
endfunction()
