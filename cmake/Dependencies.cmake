find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(CLI11 CONFIG REQUIRED)
find_package(cpp-jwt CONFIG REQUIRED)
find_package(CURL 7.87 REQUIRED) # For DNS lookups that never block. It must be built on OpenSSL.
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Debian's cctz has no CMake package.
find_path(CCTZ_INCLUDE_DIR cctz/time_zone.h REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
add_library(cctz UNKNOWN IMPORTED)
set_target_properties(cctz PROPERTIES
  IMPORTED_LOCATION "${CCTZ_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${CCTZ_INCLUDE_DIR}")

# Only its headers, since the shared library is built with other options than we need.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(toml_headers INTERFACE)
target_include_directories(toml_headers SYSTEM INTERFACE "${TOML_INCLUDE_DIR}")

# RapidJSON 1.1.0 assigns to a const member in document.h, which clang 19 rejects. Build against a
# copy in which that operator is deleted, as it is in later revisions.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)
set(rapidjson_copy "${PROJECT_BINARY_DIR}/third_party")
file(COPY "${RAPIDJSON_INCLUDE_DIR}/rapidjson" DESTINATION "${rapidjson_copy}"
     REGEX "/(document|writer)\\.h$" EXCLUDE)
file(READ "${RAPIDJSON_INCLUDE_DIR}/rapidjson/document.h" document_h)
string(REGEX REPLACE "(operator=\\(const GenericStringRef& rhs\\)) {[^}]*}" "\\1 = delete;"
       document_h "${document_h}")
file(CONFIGURE OUTPUT "${rapidjson_copy}/rapidjson/document.h" CONTENT "@document_h@" @ONLY)

# Its SSE2 writer takes 0x19 for the last control character, and leaves the next six unescaped.
file(READ "${RAPIDJSON_INCLUDE_DIR}/rapidjson/writer.h" writer_h)
string(REPLACE "0x19" "0x1F" writer_h "${writer_h}")
file(CONFIGURE OUTPUT "${rapidjson_copy}/rapidjson/writer.h" CONTENT "@writer_h@" @ONLY)
add_library(rapidjson_headers INTERFACE)
target_include_directories(rapidjson_headers SYSTEM INTERFACE "${rapidjson_copy}")
target_compile_definitions(rapidjson_headers INTERFACE RAPIDJSON_NOMEMBERITERATORCLASS)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(rapidjson_headers INTERFACE RAPIDJSON_SSE2)
endif()
