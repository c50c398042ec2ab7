apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: horizontalrunnerautoscalers.actions.summerwind.dev
spec:
  group: actions.summerwind.dev
  scope: Namespaced
  names:
    kind: HorizontalRunnerAutoscaler
    listKind: HorizontalRunnerAutoscalerList
    plural: horizontalrunnerautoscalers
    singular: horizontalrunnerautoscaler
    shortNames: [hra]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Min, type: number, jsonPath: .spec.minReplicas}
        - {name: Max, type: number, jsonPath: .spec.maxReplicas}
        - {name: Desired, type: number, jsonPath: .status.desiredReplicas}
        - {name: Schedule, type: string, jsonPath: .status.scheduledOverridesSummary}
      schema:
        openAPIV3Schema:
          description: Says how many runners a RunnerDeployment, a RunnerSet or a GithubActionRunner should have.
          type: object
          properties:
            spec:
              description: What to scale, by what, and within which bounds.
              type: object
              properties:
                scaleTargetRef:
                  description: What to scale. Its kind defaults to RunnerDeployment.
                  type: object
                  properties:
                    kind:
                      description: RunnerDeployment, RunnerSet or GithubActionRunner.
                      type: string
                      enum: [RunnerDeployment, RunnerSet, GithubActionRunner]
                    name:
                      description: The target's name.
                      type: string
                minReplicas:
                  description: The fewest runners to keep.
                  type: integer
                maxReplicas:
                  description: The most runners to have. Further jobs wait their turn.
                  type: integer
                scaleDownDelaySecondsAfterScaleOut:
                  description: How long after a scale-up the count may not fall.
                  type: integer
                scaleUpTriggers:
                  description: The webhooks that add a runner.
                  type: array
                  items:
                    type: object
                    properties:
                      amount:
                        description: Accepted as in ARC. A job always counts as one.
                        type: integer
                      duration:
                        description: How long a job with a place holds it, such as 30m.
                        type: string
                      githubEvent:
                        description: The event to scale by.
                        type: object
                        properties:
                          workflowJob:
                            description: Give {} to reserve a runner for each queued job.
                            type: object
                          push:
                            description: Accepted as in ARC, and ignored.
                            type: object
                          checkRun:
                            description: Accepted as in ARC, and ignored.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          pullRequest:
                            description: Accepted as in ARC, and ignored.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                capacityReservations:
                  description: Replicas added to the minimum until they expire; one for each job.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The job, as OWNER/REPO#ID.
                        type: string
                      replicas:
                        description: How many runners it holds.
                        type: integer
                      effectiveTime:
                        description: When a job last asked for a runner. The autoscaler sets it.
                        type: string
                        format: date-time
                      expirationTime:
                        description: When the reservation stops counting.
                        type: string
                        format: date-time
                metrics:
                  description: What to poll GitHub for. Give one, or PercentageRunnersBusy and then the other.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        description: PercentageRunnersBusy or TotalNumberOfQueuedAndInProgressWorkflowRuns.
                        type: string
                      repositoryNames:
                        description: >-
                          The repositories whose jobs an organization's pool counts, without their
                          owner.
                        type: array
                        items: {type: string}
                      scaleUpThreshold:
                        description: The busy fraction from which the pool grows. The default is "0.8".
                        type: string
                      scaleDownThreshold:
                        description: The busy fraction below which the pool shrinks. The default is "0.3".
                        type: string
                      scaleUpFactor:
                        description: What the replicas are multiplied by to grow. The default is "1.3".
                        type: string
                      scaleDownFactor:
                        description: What the replicas are multiplied by to shrink. The default is "0.7".
                        type: string
                      scaleUpAdjustment:
                        description: How many runners to add, in place of a factor.
                        type: integer
                      scaleDownAdjustment:
                        description: How many runners to remove, in place of a factor.
                        type: integer
                scheduledOverrides:
                  description: Periods with another minReplicas. The first that is in force wins.
                  type: array
                  items:
                    type: object
                    required: [startTime, endTime]
                    properties:
                      startTime:
                        description: When the first period begins.
                        type: string
                        format: date-time
                      endTime:
                        description: When the first period ends.
                        type: string
                        format: date-time
                      minReplicas:
                        description: The fewest runners to keep.
                        type: integer
                        minimum: 0
                        nullable: true
                      recurrenceRule:
                        description: How the period repeats.
                        type: object
                        properties:
                          frequency:
                            description: How often it repeats.
                            type: string
                            enum: [Daily, Weekly, Monthly, Yearly]
                          untilTime:
                            description: No period begins after this.
                            type: string
                            format: date-time
                githubAPICredentialsFrom:
                  description: The credentials to use in place of the service's.
                  type: object
                  properties:
                    secretRef:
                      description: A Secret in this namespace.
                      type: object
                      required: [name]
                      properties:
                        name:
                          description: The Secret's name.
                          type: string
            status:
              description: What the service last observed.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                desiredReplicas:
                  description: The number of runners that is wanted.
                  type: integer
                lastSuccessfulScaleOutTime:
                  description: When the count last rose, from which the scale-down delay runs.
                  type: string
                  format: date-time
                  nullable: true
                scheduledOverridesSummary:
                  description: The next change of minReplicas by a schedule.
                  type: string
