# Fields that are not listed are kept as written, and the service warns of any that it does not know.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runnerreplicasets.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  scope: Namespaced
  names:
    kind: RunnerReplicaSet
    listKind: RunnerReplicaSetList
    plural: runnerreplicasets
    singular: runnerreplicaset
    shortNames: [rrs]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      additionalPrinterColumns:
        - {name: Desired, type: number, jsonPath: .spec.replicas}
        - {name: Current, type: number, jsonPath: .status.replicas}
        - {name: Ready, type: number, jsonPath: .status.readyReplicas}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One revision of a RunnerDeployment.
          type: object
          properties:
            spec:
              description: The runners that are wanted.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [template]
              properties:
                replicas:
                  description: >-
                    The number of runners. The default is 1. Leave it out if an autoscaler drives this
                    pool.
                  type: integer
                  nullable: true
                effectiveTime:
                  description: When a job last asked for a runner. The autoscaler sets it.
                  type: string
                  format: date-time
                  nullable: true
                template:
                  description: What each runner is made from.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [spec]
                  properties:
                    spec:
                      description: A Runner's spec. It also takes any field of a pod's spec.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        enterprise:
                          description: >-
                            The enterprise that runners register in. Give exactly one of enterprise,
                            organization and repository.
                          type: string
                          pattern: "^[^/]+$"
                        organization:
                          description: The organization that runners register in.
                          type: string
                          pattern: "^[^/]+$"
                        repository:
                          description: The repository that runners register in, as OWNER/NAME.
                          type: string
                          pattern: "^[^/]+/[^/]+$"
                        group:
                          description: The runner group to join. Without it, the default group.
                          type: string
                        labels:
                          description: The labels that jobs ask for in runs-on.
                          type: array
                          items: {type: string}
                        ephemeral:
                          description: Whether a runner takes only one job. The default is true.
                          type: boolean
                        # These have no type, so that no stored object becomes invalid. The service checks them.
                        image:
                          description: The runner's image. The default is the service's --runner-image.
                          x-kubernetes-preserve-unknown-fields: true
                        workDir:
                          description: Where jobs work. The default is /runner/_work.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerEnabled:
                          description: Whether the pod gets Docker. The default is true.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerdWithinRunnerContainer:
                          description: Runs Docker in the runner's container, in place of a sidecar.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerMTU:
                          description: The MTU of Docker's networks.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerRegistryMirror:
                          description: Docker's registry mirror.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerVarRunVolumeSizeLimit:
                          description: The size of the volume that holds Docker's socket.
                          x-kubernetes-preserve-unknown-fields: true
                        volumeSizeLimit:
                          description: The size of the volume at /runner.
                          x-kubernetes-preserve-unknown-fields: true
                        volumeStorageMedium:
                          description: The medium of the volume at /runner.
                          x-kubernetes-preserve-unknown-fields: true
                        githubAPICredentialsFrom:
                          description: >-
                            Names, in secretRef.name, a Secret whose credentials register the runners.
                          x-kubernetes-preserve-unknown-fields: true
                        env:
                          description: The runner container's variables.
                          x-kubernetes-preserve-unknown-fields: true
                        envFrom:
                          description: The sources of the runner container's variables.
                          x-kubernetes-preserve-unknown-fields: true
                        resources:
                          description: The runner container's requests and limits.
                          x-kubernetes-preserve-unknown-fields: true
                        volumeMounts:
                          description: The runner container's mounts.
                          x-kubernetes-preserve-unknown-fields: true
                        imagePullPolicy:
                          description: The pull policy of the runner's image. The default is Always.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerEnv:
                          description: The Docker sidecar's variables.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerVolumeMounts:
                          description: The Docker sidecar's mounts.
                          x-kubernetes-preserve-unknown-fields: true
                        dockerdContainerResources:
                          description: The Docker sidecar's requests and limits.
                          x-kubernetes-preserve-unknown-fields: true
                        sidecarContainers:
                          description: More containers for the pod.
                          x-kubernetes-preserve-unknown-fields: true
                        nodeSelector:
                          description: >-
                            The pod's node selector. Its OS and architecture also decide the runners'
                            default labels.
                          type: object
                          additionalProperties: {type: string}
                        containerMode:
                          description: Set it to kubernetes to run a job's containers as pods, with no Docker.
                          type: string
                        workVolumeClaimTemplate:
                          description: The claim for the work folder, which containerMode kubernetes needs.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            accessModes:
                              description: ReadWriteOnce or ReadWriteMany.
                              type: array
                              items: {type: string}
                      x-kubernetes-validations:
                        - message: give exactly one of enterprise, organization and repository
                          rule: >-
                            [has(self.enterprise), has(self.organization), has(self.repository)]
                            .exists_one(given, given)
                        - message: >-
                            containerMode kubernetes needs a workVolumeClaimTemplate whose accessModes are
                            ReadWriteOnce or ReadWriteMany
                          rule: >-
                            !has(self.containerMode) || self.containerMode != 'kubernetes' ||
                            (has(self.workVolumeClaimTemplate) &&
                            has(self.workVolumeClaimTemplate.accessModes) &&
                            size(self.workVolumeClaimTemplate.accessModes) > 0 &&
                            self.workVolumeClaimTemplate.accessModes.all(mode,
                            mode == 'ReadWriteOnce' || mode == 'ReadWriteMany'))
            status:
              description: What the service last observed.
              type: object
              properties:
                replicas:
                  description: The runners that exist.
                  type: integer
                readyReplicas:
                  description: The runners that are ready.
                  type: integer
                availableReplicas:
                  description: The same as readyReplicas.
                  type: integer
