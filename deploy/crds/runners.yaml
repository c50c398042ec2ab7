# One runner. Fields that are not listed are kept as written.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runners.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  scope: Namespaced
  names:
    kind: Runner
    listKind: RunnerList
    plural: runners
    singular: runner
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Enterprise, type: string, jsonPath: .spec.enterprise}
        - {name: Organization, type: string, jsonPath: .spec.organization}
        - {name: Repository, type: string, jsonPath: .spec.repository}
        - {name: Group, type: string, jsonPath: .spec.group}
        - {name: Labels, type: string, jsonPath: .spec.labels}
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: WF Repo, type: string, jsonPath: .status.workflow.repository}
        - {name: WF Run, type: string, jsonPath: .status.workflow.runID}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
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
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase: {type: string}
                ready: {type: boolean}
                reason: {type: string}
                message: {type: string}
