# Fields that are not listed are kept as written.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: autoscalingrunnersets.actions.github.com
spec:
  group: actions.github.com
  scope: Namespaced
  names:
    kind: AutoscalingRunnerSet
    listKind: AutoscalingRunnerSetList
    plural: autoscalingrunnersets
    singular: autoscalingrunnerset
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Minimum Runners, type: integer, jsonPath: .spec.minRunners}
        - {name: Maximum Runners, type: integer, jsonPath: .spec.maxRunners}
        - {name: Current Runners, type: integer, jsonPath: .status.currentRunners}
        - {name: State, type: string, jsonPath: .status.phase}
        - {name: Pending Runners, type: integer, jsonPath: .status.pendingEphemeralRunners}
        - {name: Running Runners, type: integer, jsonPath: .status.runningEphemeralRunners}
      schema:
        openAPIV3Schema:
          description: A pool of runners that GitHub assigns jobs to.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                githubConfigUrl:
                  description: The web address of an organization, a repository or an enterprise.
                  type: string
                githubConfigSecret:
                  description: A Secret in this namespace, with a token or an App's keys.
                  type: string
                runnerGroup: {description: 'The runner group, if not the default one.', type: string}
                runnerScaleSetName:
                  description: What workflows put in runs-on. The default is this object's name.
                  type: string
                runnerScaleSetLabels:
                  description: More labels that workflows may ask for.
                  type: array
                  items: {type: string}
                minRunners: {description: How many runners wait idle., type: integer, minimum: 0}
                maxRunners: {description: The most runners that there may be., type: integer, minimum: 0}
                template:
                  description: The runners' pod. It needs a container named runner.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                proxy:
                  description: Proxies for the runners, and for the calls that are made for this set.
                  type: object
                  properties:
                    http:
                      type: object
                      properties:
                        url: {type: string}
                        credentialSecretRef: {description: A Secret with username and password., type: string}
                    https:
                      type: object
                      properties:
                        url: {type: string}
                        credentialSecretRef: {description: A Secret with username and password., type: string}
                    noProxy: {type: array, items: {type: string}}
                githubServerTLS:
                  description: Certificate authorities to trust beside the system's.
                  type: object
                  properties:
                    certificateFrom:
                      type: object
                      properties:
                        configMapKeyRef:
                          type: object
                          required: [key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                            optional: {type: boolean}
            status:
              type: object
              properties:
                phase: {description: 'Running while the set is listened to, and otherwise Pending.', type: string}
                currentRunners: {type: integer}
                pendingEphemeralRunners: {description: Runners that have not started., type: integer}
                runningEphemeralRunners: {description: Runners that have started., type: integer}
                failedEphemeralRunners: {description: 'Runners that have failed, and not yet gone.', type: integer}
