# Three runners in one gitlab-runner, under one limit. docs/gitlab.md explains it.
apiVersion: gitlab.k8s.alekc.dev/v1beta2
kind: MultiRunner
metadata:
  name: builders
  annotations:
    runner-autoscaler.dev/extra-config: builders-config
spec:
  gitlab_instance_url: https://gitlab.example.com/
  concurrent: 10
  entries:
    - name: small
      authentication:
        access_token: {secret_key_ref: {name: gitlab, key: access-token}}
        create_options: {runner_type: group_type, group_id: 42, tag_list: [linux, small]}
      executor_config: {image: "debian:12", cpu_request: 500m}
    - name: gpu
      limit: 2
      authentication:
        access_token: {secret_key_ref: {name: gitlab, key: access-token}}
        create_options: {runner_type: group_type, group_id: 42, tag_list: [linux, gpu], run_untagged: false}
      executor_config:
        node_selector: {nvidia.com/gpu.present: "true"}
    - name: releases
      authentication:
        token: {secret_key_ref: {name: gitlab, key: releases-token}}
---
apiVersion: v1
kind: Secret
metadata:
  name: builders-config
stringData:
  small: |
    [runners.cache]
    Type = "s3"
    Shared = true
    [runners.cache.s3]
    BucketName = "ci-cache"
    AuthenticationType = "iam"
