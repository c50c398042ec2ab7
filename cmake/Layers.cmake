# add_layer(SOURCES...) makes the library autoscaler_<folder> from the current folder.
#
# The repository root is not on the include path. Each layer exports a folder that holds only a link
# to itself, so "github/client.h" compiles only in targets that link autoscaler_github.
function(add_layer)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(exported "${CMAKE_CURRENT_BINARY_DIR}/include")
  file(MAKE_DIRECTORY "${exported}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${exported}/${folder}" SYMBOLIC)

  add_library(autoscaler_${folder} STATIC ${ARGN})
  target_include_directories(autoscaler_${folder} PUBLIC "${exported}")
  use_precompiled_headers(autoscaler_${folder})
endfunction()
