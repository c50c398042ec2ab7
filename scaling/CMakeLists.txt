add_layer(
  rules/job_index.cc
  rules/ledger.cc
  rules/pool.cc
  rules/pool_index.cc
  rules/replicas.cc
  rules/router.cc
  cluster.cc
  decision.cc
  dispatcher.cc
  engine.cc
  ledger_format.cc
  ledger_writer.cc
  pools.cc
  replica_controller.cc
  status_writer.cc)

target_link_libraries(autoscaler_scaling
  PUBLIC autoscaler_common autoscaler_github autoscaler_k8s)
