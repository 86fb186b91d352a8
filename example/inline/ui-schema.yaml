uiSpecVersion: 0.3
uiSpec:
- title: Team
  description: A namespace with a quota.
  items:
  - title: Pods
    description: How many pods the team may run.
    path: .spec.pods
    controlType: singleInput
    type: integer
    default: 20
    validation:
    - minimum: 1
      customError: A team needs at least one pod.
