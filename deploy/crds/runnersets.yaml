# Fields that are not listed are kept as written, and the service warns of any that it does not know.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runnersets.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  scope: Namespaced
  names:
    kind: RunnerSet
    listKind: RunnerSetList
    plural: runnersets
    singular: runnerset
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
        - {name: Up-To-Date, type: number, jsonPath: .status.updatedReplicas}
        - {name: Available, type: number, jsonPath: .status.availableReplicas}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A pool's runners, with persistent volumes.
          type: object
          properties:
            spec:
              description: A runner's settings, and the fields of a StatefulSet's spec.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [selector, template]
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
                  description: Names, in secretRef.name, a Secret whose credentials register the runners.
                  x-kubernetes-preserve-unknown-fields: true
                selector:
                  description: The labels of this pool's runners.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                template:
                  description: The pod's template. Its container named runner is the runner.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    spec:
                      description: A pod's spec.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        nodeSelector:
                          description: >-
                            The pod's node selector. Its OS and architecture also decide the runners'
                            default labels.
                          type: object
                          additionalProperties: {type: string}
            status:
              description: What the service last observed.
              type: object
              properties:
                replicas:
                  description: The runners that exist.
                  type: integer
                desiredReplicas:
                  description: The number of runners that is wanted.
                  type: integer
                updatedReplicas:
                  description: The runners that have the present template.
                  type: integer
                readyReplicas:
                  description: The runners that are ready.
                  type: integer
                availableReplicas:
                  description: The same as readyReplicas.
                  type: integer
