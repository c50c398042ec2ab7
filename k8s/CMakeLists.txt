add_layer(
  access_review.cc
  client.cc
  codec.cc
  node_labels.cc
  patches.cc
  quantity.cc
  referenced.cc
  schema.cc
  server_clock.cc
  auth/authenticator.cc
  auth/config.cc
  auth/exec_plugin.cc
  auth/kubeconfig.cc
  cache/namespaces.cc
  cache/reflector.cc
  cache/saved_cluster.cc
  cache/store.cc
  cache/stores.cc
  cache/watch_framer.cc
  controller/controller.cc
  controller/events.cc
  controller/work_queue.cc
  controller/writer.cc
  leadership/gate.cc
  leadership/leader_election.cc
  leadership/leadership.cc
  leadership/lease.cc
  leadership/rival_lease.cc)

target_link_libraries(autoscaler_k8s
  PUBLIC autoscaler_common
  PRIVATE cctz yaml-cpp::yaml-cpp)
