add_layer(
  api_url.cc
  app_manifest.cc
  call_meter.cc
  client.cc
  rate_limit.cc
  rest.cc
  setup.cc
  throttle.cc
  actions/job_cache.cc
  actions/jobs.cc
  actions/platform_labels.cc
  actions/runner_groups.cc
  actions/runners.cc
  actions/visibility_cache.cc
  auth/app_auth.cc
  auth/app_jwt.cc
  auth/credentials.cc
  scale_sets/caller.cc
  scale_sets/codec.cc
  scale_sets/service.cc
  webhooks/delivery_log.cc
  webhooks/hook.cc
  webhooks/signature.cc
  webhooks/workflow_job.cc)

target_link_libraries(autoscaler_github
  PUBLIC autoscaler_common
  PRIVATE cpp-jwt::cpp-jwt OpenSSL::Crypto)
