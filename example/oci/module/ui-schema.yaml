uiSpecVersion: 0.3
uiSpec:
- title: Scheduled task
  items:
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
