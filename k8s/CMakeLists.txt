add_layer(
  client.cc
  codec.cc
  codec_patches.cc
  events.cc
  runner_states.cc
  saved_cluster.cc
  work_queue.cc
  auth/authenticator.cc
  auth/config.cc
  auth/exec_plugin.cc
  auth/kubeconfig.cc
  cache/reflector.cc
  cache/store.cc
  cache/watch_framer.cc
  leadership/leader_election.cc
  leadership/lease.cc)

target_link_libraries(autoscaler_k8s
  PUBLIC autoscaler_common
  PRIVATE cctz yaml-cpp::yaml-cpp)
