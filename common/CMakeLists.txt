add_layer(
  digest.cc
  environment.cc
  files.cc
  flags.cc
  log.cc
  process.cc
  text.cc
  time.cc
  time_zone.cc
  async/asio.cc
  async/blocking.cc
  async/loop.cc
  async/timer_queue.cc
  formats/base64.cc
  formats/documents.cc
  formats/json.cc
  formats/json_text.cc
  formats/pem.cc
  formats/toml_reader.cc
  formats/toml_writer.cc
  http/confined_transport.cc
  http/curl_transfer.cc
  http/curl_transport.cc
  http/hosts.cc
  http/link_local.cc
  http/message.cc
  http/no_proxy.cc
  http/trust_stores.cc
  http/url.cc)

target_link_libraries(autoscaler_common
  PUBLIC Boost::headers fmt::fmt Threads::Threads
  PRIVATE Boost::url cctz CURL::libcurl OpenSSL::SSL rapidjson_headers spdlog::spdlog
          toml_headers yaml-cpp::yaml-cpp)
target_compile_definitions(autoscaler_common PUBLIC BOOST_ASIO_SEPARATE_COMPILATION)

set_source_files_properties(process.cc PROPERTIES COMPILE_DEFINITIONS BOOST_PROCESS_USE_STD_FS)
set_source_files_properties(http/message.cc PROPERTIES
  COMPILE_DEFINITIONS RUNNER_AUTOSCALER_VERSION="${PROJECT_VERSION}")

if(RUNNER_AUTOSCALER_SANITIZE)
  # RapidJSON's stack adds to a null pointer before its first allocation.
  set_source_files_properties(formats/json.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
  # Every delivery passes through its check of bytes, which -Os does not vectorise.
  set_source_files_properties(formats/json.cc PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endif()
