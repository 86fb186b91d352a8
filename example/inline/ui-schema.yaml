uiSpecVersion: 0.3
uiSpec:
- title: Team
  description: A namespace with a quota.
  items:
  - title: Name
    description: It also names the namespace.
    path: .metadata.name
    controlType: singleInput
    type: string
    validation:
    - maxLength: 63
    - pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
      customError: Use lower-case letters, digits and dashes, with a letter or digit at each end.
  - title: Pods
    description: How many pods the team may run.
    path: .spec.pods
    controlType: singleInput
    type: integer
    default: 20
    validation:
    - minimum: 1
      customError: A team needs at least one pod.
