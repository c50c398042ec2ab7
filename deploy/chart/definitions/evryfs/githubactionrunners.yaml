# Copied from deploy/crds by scripts/render-manifests.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: githubactionrunners.garo.tietoevry.com
spec:
  group: garo.tietoevry.com
  scope: Namespaced
  names:
    kind: GithubActionRunner
    listKind: GithubActionRunnerList
    plural: githubactionrunners
    singular: githubactionrunner
    shortNames: [gar]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: currentPoolSize, type: integer, jsonPath: .status.currentSize}
      schema:
        openAPIV3Schema:
          description: A pool of GitHub runners that grows as they get busy.
          type: object
          properties:
            spec:
              type: object
              required: [organization, maxRunners, podTemplateSpec]
              properties:
                organization: {description: 'The organization, or the owner of the repository.', type: string}
                repository: {description: 'Its bare name, for runners of one repository.', type: string}
                minRunners: {type: integer, minimum: 0, default: 1}
                maxRunners: {type: integer, minimum: 1}
                tokenRef:
                  description: A personal token's Secret. Without one, the service's own credentials are used.
                  type: object
                  required: [key]
                  properties:
                    name: {type: string}
                    key: {type: string}
                    optional: {type: boolean}
                reconciliationPeriod: {description: How often to ask GitHub which runners are busy., type: string, default: 1m}
                minTtl: {description: How old a pod must be before a scale-down takes it., type: string, default: 0m}
                deletionOrder:
                  description: Whether a scale-down takes the oldest idle pod, or the newest.
                  type: string
                  enum: [LeastRecent, MostRecent]
                  default: LeastRecent
                podTemplateSpec:
                  description: Its runner must read the Secret NAME-regtoken, and have its pod's name.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                currentSize: {description: The pods that have not stopped., type: integer}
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
