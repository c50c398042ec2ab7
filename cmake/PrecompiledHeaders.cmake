# Parses much-used headers once for each set of flags, rather than once for each source file. A set
# that holds headers of ours is only for the layers that may include them.

set(standard_headers
  <algorithm> <array> <charconv> <chrono> <cmath> <deque> <filesystem> <functional> <list> <map>
  <memory> <optional> <random> <set> <span> <string> <string_view> <tuple> <unordered_map> <variant>
  <vector> <fmt/format.h>)
set(asio_headers
  <boost/asio/awaitable.hpp> <boost/asio/co_spawn.hpp> <boost/asio/io_context.hpp>
  <boost/asio/use_awaitable.hpp>)

# CMake also passes the header's absolute path, which ccache hashes, so no other clone would match.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include-pch <PCH_FILE>)
endif()

add_custom_target(precompiled_headers)

# add_precompiled_headers(NAME HEADER...) makes the target NAME, for other targets to REUSE_FROM.
function(add_precompiled_headers name)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.cc")
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(${name} OBJECT "${source}")
  add_dependencies(precompiled_headers ${name})
  target_precompile_headers(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE Boost::headers fmt::fmt Threads::Threads)
  target_compile_definitions(${name} PRIVATE BOOST_ASIO_SEPARATE_COMPILATION)

  # The result holds this folder's path, so another clone can neither use nor match it. ccache
  # therefore does not store it, and hashes the .sum file in its place. That is safe, because it
  # also hashes the flags and every header inside.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  file(CONFIGURE OUTPUT "CMakeFiles/${name}.dir/cmake_pch.hxx.pch.sum" CONTENT "${ARGN}")
endfunction()

add_precompiled_headers(pure_pch ${standard_headers})
add_precompiled_headers(asio_pch ${standard_headers} ${asio_headers})

# add_own_precompiled_headers(NAME LAYER HEADER...) is the same for a set with headers of that layer.
# It does not link the layer, since the linter would then have to build that.
function(add_own_precompiled_headers name layer)
  add_precompiled_headers(${name} ${standard_headers} ${asio_headers} ${ARGN})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${layer},INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

add_own_precompiled_headers(scaling_pch autoscaler_scaling
  <common/formats/json_text.h> <common/log.h> <k8s/codec.h> <k8s/controller/controller.h> <scaling/manager.h>)

# use_precompiled_headers(TARGET) picks the set for the current folder.
function(use_precompiled_headers target)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  if(folder MATCHES "^(scaling/|runners/|server)" AND NOT folder STREQUAL "server/http")
    target_precompile_headers(${target} REUSE_FROM scaling_pch)
  else()
    target_precompile_headers(${target} REUSE_FROM asio_pch)
  endif()
endfunction()
