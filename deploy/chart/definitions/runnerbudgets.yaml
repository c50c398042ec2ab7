# Copied from deploy/crds by scripts/render-manifests.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runnerbudgets.runner-autoscaler.dev
spec:
  group: runner-autoscaler.dev
  scope: Cluster
  names:
    kind: RunnerBudget
    listKind: RunnerBudgetList
    plural: runnerbudgets
    singular: runnerbudget
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Concurrent, type: integer, jsonPath: .spec.concurrent}
        - {name: Used, type: integer, jsonPath: .status.used}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: Pools, type: integer, jsonPath: .status.pools}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One cap on the replicas of many pools.
          type: object
          required: [spec]
          properties:
            spec:
              description: The cap, and the pools that share it.
              type: object
              required: [concurrent, selector]
              properties:
                concurrent:
                  description: The most replicas that the selected pools may have between them.
                  type: integer
                  format: int32
                  minimum: 0
                selector:
                  description: The pools to cap, by the labels of their HorizontalRunnerAutoscaler or else their own. {} is all.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties: &selector
                    matchLabels:
                      description: Labels that must all match.
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      description: Requirements that must all hold.
                      type: array
                      maxItems: 100
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key:
                            description: The name of a label.
                            type: string
                          operator:
                            description: How the label is compared with the values.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            description: For In and NotIn.
                            type: array
                            items: {type: string}
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                namespaceSelector:
                  description: The namespaces to look in, by their labels. Without it, all.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties: *selector
            status:
              description: What the service last observed.
              type: object
              properties:
                used:
                  description: The replicas that the selected pools have.
                  type: integer
                waiting:
                  description: Their jobs that have no place.
                  type: integer
                pools:
                  description: The pools that belong to this budget.
                  type: integer
