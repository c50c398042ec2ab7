add_layer(
  connection_table.cc
  listen_address.cc
  listener.cc
  session.cc
  tls_context.cc)

target_link_libraries(autoscaler_server_http PUBLIC autoscaler_common PRIVATE OpenSSL::SSL)
