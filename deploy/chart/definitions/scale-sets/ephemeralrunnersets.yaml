# Copied from deploy/crds by scripts/render-manifests.
# Fields that are not listed are kept as written.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralrunnersets.actions.github.com
spec:
  group: actions.github.com
  scope: Namespaced
  names:
    kind: EphemeralRunnerSet
    listKind: EphemeralRunnerSetList
    plural: ephemeralrunnersets
    singular: ephemeralrunnerset
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: DesiredReplicas, type: integer, jsonPath: .spec.replicas}
        - {name: CurrentReplicas, type: integer, jsonPath: .status.currentReplicas}
        - {name: Pending Runners, type: integer, jsonPath: .status.pendingEphemeralRunners}
        - {name: Running Runners, type: integer, jsonPath: .status.runningEphemeralRunners}
      schema:
        openAPIV3Schema:
          description: One revision of an AutoscalingRunnerSet.
          type: object
          properties:
            spec:
              description: The controller writes this, and takes no orders from it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                replicas: {description: The runners that are wanted of this revision., type: integer}
            status:
              type: object
              properties:
                phase: {type: string}
                currentReplicas: {type: integer}
                pendingEphemeralRunners: {description: Runners that have not started., type: integer}
                runningEphemeralRunners: {description: Runners that have started., type: integer}
                failedEphemeralRunners: {description: 'Runners that have failed, and not yet gone.', type: integer}
