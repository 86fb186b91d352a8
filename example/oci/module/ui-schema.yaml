uiSpecVersion: 0.3
uiSpec:
- title: Scheduled task
  items:
  - title: Name
    description: It also names the CronJob.
    path: .metadata.name
    controlType: singleInput
    type: string
    validation:
    - maxLength: 52
  - title: Namespace
    description: Where the task runs.
    path: .metadata.namespace
    controlType: singleInput
    type: string
    default: default
    validation:
    - required: true
  - title: Image
    description: The container image to run.
    path: .spec.image
    controlType: singleInput
    type: string
    validation:
    - required: true
  - title: Schedule
    description: When to run it, in cron's format.
    path: .spec.schedule
    controlType: singleInput
    type: string
    default: "@daily"
