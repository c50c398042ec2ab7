add_layer(
  commands.cc
  doctor.cc
  doctor_cluster.cc
  doctor_github.cc
  explain.cc
  explain_pool.cc
  explain_tags.cc
  explanation.cc
  handback.cc
  invocation.cc
  job_input.cc
  output.cc
  release.cc
  report.cc
  send.cc
  setup.cc
  setup_page.cc
  setup_secret.cc
  usage_query.cc)

target_link_libraries(autoscaler_server_commands PUBLIC autoscaler_server_cli autoscaler_server_http)
