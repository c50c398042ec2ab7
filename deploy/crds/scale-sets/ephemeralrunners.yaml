# Fields that are not listed are kept as written.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralrunners.actions.github.com
spec:
  group: actions.github.com
  scope: Namespaced
  names:
    kind: EphemeralRunner
    listKind: EphemeralRunnerList
    plural: ephemeralrunners
    singular: ephemeralrunner
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: GitHub Config URL, type: string, jsonPath: .spec.githubConfigUrl}
        - {name: RunnerId, type: number, jsonPath: .status.runnerId}
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: JobRepository, type: string, jsonPath: .status.jobRepositoryName}
        - {name: JobWorkflowRef, type: string, jsonPath: .status.jobWorkflowRef}
        - {name: WorkflowRunId, type: number, jsonPath: .status.workflowRunId}
        - {name: JobDisplayName, type: string, jsonPath: .status.jobDisplayName}
        - {name: JobId, type: string, jsonPath: .status.jobId}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One runner, for one job. Deleting it lets that job finish.
          type: object
          properties:
            spec:
              description: What its set said when it was made.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                githubConfigUrl: {type: string}
                githubConfigSecret: {type: string}
                runnerScaleSetId: {type: integer}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase: {description: Its pod's., type: string}
                message: {description: What keeps it from starting., type: string}
                runnerId: {description: Its id at GitHub., type: integer}
