uiSpecVersion: 0.3
uiSpec:
- title: Hello
  description: A container behind a Service.
  items:
  - title: Image
    description: The container image to run.
    path: .spec.image
    controlType: singleInput
    type: string
    validation:
    - required: true
  - title: Port
    description: The port that the container listens on.
    path: .spec.port
    controlType: singleInput
    type: integer
    default: 8080
    validation:
    - minimum: 1
    - maximum: 65535
  - title: Replicas
    description: How many pods to run.
    path: .spec.replicas
    controlType: singleInput
    type: integer
    default: 1
    validation:
    - minimum: 0
    - maximum: 20
