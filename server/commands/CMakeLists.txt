add_layer(
  commands.cc
  doctor.cc
  doctor_cluster.cc
  doctor_github.cc
  explain.cc
  explanation.cc
  handback.cc
  invocation.cc
  job_input.cc
  output.cc
  release.cc
  send.cc)

target_link_libraries(autoscaler_server_commands PUBLIC autoscaler_server_cli)
