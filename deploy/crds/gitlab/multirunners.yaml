# A value of the wrong type would break the whole of config.toml, so every key of executor_config has its type.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multirunners.gitlab.k8s.alekc.dev
spec:
  group: gitlab.k8s.alekc.dev
  scope: Namespaced
  names:
    kind: MultiRunner
    listKind: MultiRunnerList
    plural: multirunners
    singular: multirunner
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: boolean, jsonPath: .status.ready}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One gitlab-runner with many runners, under one limit.
          type: object
          properties:
            spec:
              type: object
              required: [entries]
              properties:
                gitlab_instance_url: {type: string, default: 'https://gitlab.com/'}
                concurrent: {description: 'The most jobs at once. It defaults to 1.', type: integer, minimum: 1}
                check_interval: {description: Seconds between requests for a job., type: integer, minimum: 3}
                log_level: {type: string, enum: [panic, fatal, error, warning, info, debug]}
                log_format: {type: string, enum: [runner, text, json]}
                sentry_dsn: {type: string}
                caCertificate:
                  description: More authorities to trust for GitLab, from one of these three.
                  type: object
                  maxProperties: 1
                  properties:
                    value: {type: string}
                    secretKeyRef: &reference
                      type: object
                      required: [name]
                      properties:
                        name: {type: string}
                        key: {description: It defaults to ca.crt., type: string}
                    configMapKeyRef: *reference
                # These are of the manager's pod.
                runner_image: {type: string}
                runner_image_pull_policy: {type: string, enum: [Always, Never, IfNotPresent]}
                runner_resources: &object {type: object, x-kubernetes-preserve-unknown-fields: true}
                runner_security_context: *object
                runner_node_selector: &string_map {type: object, additionalProperties: {type: string}}
                runner_tolerations: &objects {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                runner_affinity: *object
                runner_priority_class_name: {type: string}
                runner_termination_grace_period_seconds:
                  description: How long the manager may take to finish its jobs. It defaults to 3600.
                  type: integer
                  minimum: 0
                entries:
                  type: array
                  minItems: 1
                  maxItems: 100
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, authentication]
                    properties:
                      name: {type: string, minLength: 1}
                      authentication:
                        description: Either token, or access_token with create_options.
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.token) != has(self.create_options) && has(self.access_token) == has(self.create_options)
                            message: give either token, or access_token with create_options
                        properties:
                          token:
                            description: The token of a runner that you have created.
                            type: object
                            properties: &token
                              value: {type: string}
                              secret_key_ref:
                                type: object
                                required: [name]
                                properties:
                                  name: {type: string}
                                  key: {description: It defaults to token., type: string}
                                  optional: {type: boolean}
                          access_token:
                            description: A token with the scope create_runner, with which the controller creates the runner.
                            type: object
                            properties: *token
                          create_options:
                            type: object
                            required: [runner_type]
                            properties:
                              runner_type: {type: string, enum: [instance_type, group_type, project_type]}
                              group_id: {description: For a group_type runner., type: integer}
                              project_id: {description: For a project_type runner., type: integer}
                              description: {type: string}
                              paused: {type: boolean}
                              locked: {type: boolean}
                              run_untagged: {type: boolean}
                              tag_list: &strings {type: array, items: {type: string}}
                              access_level: {description: not_protected or ref_protected., type: string}
                              maximum_timeout: {description: In seconds., type: integer}
                              maintenance_note: {type: string}
                      environment: *strings
                      limit: {description: The most jobs of this runner at once. 0 is no cap., type: integer, minimum: 0}
                      request_concurrency: {description: The most requests for jobs that it keeps open., type: integer, minimum: 0}
                      executor_config:
                        description: The table [runners.kubernetes] of gitlab-runner's config.toml, key for key.
                        type: object
                        x-kubernetes-validations:
                          - rule: '!has(self.namespace_per_job) || !self.namespace_per_job'
                            message: the manager has rights in fixed namespaces, so namespace_per_job cannot work
                          - rule: '!has(self.namespace_overwrite_allowed) || size(self.namespace_overwrite_allowed) == 0'
                            message: the manager has rights in fixed namespaces, so namespace_overwrite_allowed cannot work
                        properties:
                          affinity: *object
                          allow_privilege_escalation: {type: boolean}
                          allowed_groups: *strings
                          allowed_images: *strings
                          allowed_pull_policies: *strings
                          allowed_services: *strings
                          allowed_users: *strings
                          automount_service_account_token: {type: boolean}
                          bearer_token: {type: string}
                          bearer_token_overwrite_allowed: {type: boolean}
                          build_container_security_context: *object
                          ca_file: {type: string}
                          cap_add: *strings
                          cap_drop: *strings
                          cert_file: {type: string}
                          cleanup_grace_period_seconds: {type: integer}
                          cleanup_resources_timeout: {type: string}
                          container_lifecycle: *object
                          context: {type: string}
                          cpu_limit: {type: string}
                          cpu_limit_overwrite_max_allowed: {type: string}
                          cpu_request: {type: string}
                          cpu_request_overwrite_max_allowed: {type: string}
                          dns_config: *object
                          dns_policy: {type: string}
                          ephemeral_storage_limit: {type: string}
                          ephemeral_storage_limit_overwrite_max_allowed: {type: string}
                          ephemeral_storage_request: {type: string}
                          ephemeral_storage_request_overwrite_max_allowed: {type: string}
                          helper_container_security_context: *object
                          helper_cpu_limit: {type: string}
                          helper_cpu_limit_overwrite_max_allowed: {type: string}
                          helper_cpu_request: {type: string}
                          helper_cpu_request_overwrite_max_allowed: {type: string}
                          helper_ephemeral_storage_limit: {type: string}
                          helper_ephemeral_storage_limit_overwrite_max_allowed: {type: string}
                          helper_ephemeral_storage_request: {type: string}
                          helper_ephemeral_storage_request_overwrite_max_allowed: {type: string}
                          helper_image: {type: string}
                          helper_image_autoset_arch_and_os: {type: boolean}
                          helper_image_flavor: {type: string}
                          helper_memory_limit: {type: string}
                          helper_memory_limit_overwrite_max_allowed: {type: string}
                          helper_memory_request: {type: string}
                          helper_memory_request_overwrite_max_allowed: {type: string}
                          host: {type: string}
                          host_aliases: *objects
                          image: {type: string}
                          image_pull_secrets: *strings
                          init_permissions_container_security_context: *object
                          key_file: {type: string}
                          logs_base_dir: {type: string}
                          memory_limit: {type: string}
                          memory_limit_overwrite_max_allowed: {type: string}
                          memory_request: {type: string}
                          memory_request_overwrite_max_allowed: {type: string}
                          namespace: {type: string}
                          namespace_overwrite_allowed: {type: string}
                          namespace_per_job: {type: boolean}
                          node_selector: *string_map
                          node_selector_overwrite_allowed: {type: string}
                          node_tolerations: *string_map
                          node_tolerations_overwrite_allowed: {type: string}
                          pod_annotations: *string_map
                          pod_annotations_overwrite_allowed: {type: string}
                          pod_cpu_limit: {type: string}
                          pod_cpu_limit_overwrite_max_allowed: {type: string}
                          pod_cpu_request: {type: string}
                          pod_cpu_request_overwrite_max_allowed: {type: string}
                          pod_disruption_budget: {type: boolean}
                          pod_labels: *string_map
                          pod_labels_overwrite_allowed: {type: string}
                          pod_memory_limit: {type: string}
                          pod_memory_limit_overwrite_max_allowed: {type: string}
                          pod_memory_request: {type: string}
                          pod_memory_request_overwrite_max_allowed: {type: string}
                          pod_security_context: *object
                          pod_spec: *objects
                          pod_termination_grace_period_seconds: {type: integer}
                          poll_interval: {type: integer}
                          poll_timeout: {type: integer}
                          print_pod_warning_events: {type: boolean}
                          priority_class_name: {type: string}
                          privileged: {type: boolean}
                          pull_policy: *strings
                          resource_availability_check_max_attempts: {type: integer}
                          retry_backoff_max: {type: integer}
                          retry_limit: {type: integer}
                          retry_limits: {type: object, additionalProperties: {type: integer}}
                          runtime_class_name: {type: string}
                          scheduler_name: {type: string}
                          scripts_base_dir: {type: string}
                          service_account: {type: string}
                          service_account_overwrite_allowed: {type: string}
                          service_container_security_context: *object
                          service_cpu_limit: {type: string}
                          service_cpu_limit_overwrite_max_allowed: {type: string}
                          service_cpu_request: {type: string}
                          service_cpu_request_overwrite_max_allowed: {type: string}
                          service_ephemeral_storage_limit: {type: string}
                          service_ephemeral_storage_limit_overwrite_max_allowed: {type: string}
                          service_ephemeral_storage_request: {type: string}
                          service_ephemeral_storage_request_overwrite_max_allowed: {type: string}
                          service_memory_limit: {type: string}
                          service_memory_limit_overwrite_max_allowed: {type: string}
                          service_memory_request: {type: string}
                          service_memory_request_overwrite_max_allowed: {type: string}
                          services: *objects
                          terminationGracePeriodSeconds: {type: integer}
                          use_service_account_image_pull_secrets: {type: boolean}
                          volumes: *object
            status:
              type: object
              properties:
                ready: {description: Whether the whole spec has been applied., type: boolean}
                error: {type: string}
                observed_generation: {type: integer}
                config_map_version: {description: A hash of config.toml., type: string}
                # These three are by the names of entries.
                runner_ids: {type: object, additionalProperties: {type: integer}}
                registration_hashes: *string_map
                token_expires_at: {type: object, additionalProperties: {type: string, format: date-time}}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
