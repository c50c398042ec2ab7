add_layer(
  accounts.cc
  arc_manager.cc
  manager.cc
  rivals.cc
  schedule_codec.cc
  targets.cc
  budgets/budget.cc
  budgets/budgets.cc
  budgets/rations.cc
  budgets/selection.cc
  budgets/status_writer.cc
  health/diagnosis.cc
  health/examination.cc
  health/health_json.cc
  health/monitor.cc
  health/note_exchange.cc
  health/replica_note.cc
  health/usage.cc
  health/verdict.cc
  reports/decision.cc
  reports/journal.cc
  reports/metrics.cc
  rules/history.cc
  rules/schedule.cc
  rules/shares.cc
  rules/spelling.cc
  rules/tenancy.cc
  rules/tuning.cc
  spares/experience_format.cc
  spares/rules/experience.cc
  spares/spares.cc)

target_link_libraries(autoscaler_scaling PUBLIC autoscaler_common autoscaler_github autoscaler_k8s)

add_subdirectory(hra)
