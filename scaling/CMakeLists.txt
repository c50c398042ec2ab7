add_layer(
  rules/job_index.cc
  rules/ledger.cc
  rules/pacer.cc
  rules/placement.cc
  rules/pool.cc
  rules/pool_index.cc
  rules/replicas.cc
  rules/router.cc
  cluster.cc
  decision.cc
  delivery_recovery.cc
  dispatcher.cc
  engine.cc
  guess_corrector.cc
  job_checker.cc
  job_router.cc
  ledger_format.cc
  ledger_writer.cc
  pools.cc
  replica_controller.cc
  runner_follower.cc
  runner_pods.cc
  status_writer.cc)

target_link_libraries(autoscaler_scaling
  PUBLIC autoscaler_common autoscaler_github autoscaler_k8s)
