# One revision of a RunnerDeployment. Fields that are not listed are kept as written.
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
      additionalPrinterColumns:
        - {name: Desired, type: number, jsonPath: .spec.replicas}
        - {name: Current, type: number, jsonPath: .status.replicas}
        - {name: Ready, type: number, jsonPath: .status.readyReplicas}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [template]
              properties:
                replicas: {type: integer, nullable: true}
                effectiveTime: {type: string, format: date-time, nullable: true}
                template:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        enterprise: {type: string, pattern: "^[^/]+$"}
                        organization: {type: string, pattern: "^[^/]+$"}
                        repository: {type: string, pattern: "^[^/]+/[^/]+$"}
                        group: {type: string}
                        labels: {type: array, items: {type: string}}
                        ephemeral: {type: boolean}
                        nodeSelector: {type: object, additionalProperties: {type: string}}
            status:
              type: object
              properties:
                replicas: {type: integer}
                readyReplicas: {type: integer}
                availableReplicas: {type: integer}
