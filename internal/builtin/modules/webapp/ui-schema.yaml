uiSpecVersion: 0.3
uiSpec:
- title: Application
  items:
  - title: Image
    description: It finds its database in the PG* environment variables.
    path: .spec.image
    controlType: singleInput
    type: string
    validation:
    - required: true
  - title: Port
    description: The port that the application listens on.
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
    default: 2
    validation:
    - minimum: 0
    - maximum: 100
  - title: Migration program
    description: It runs once for each image, before the application starts.
    path: .spec.migrate[0]
    controlType: singleInput
    type: string
    validation:
    - required: true
  - title: Migration argument
    description: The program's argument, if it needs one.
    path: .spec.migrate[1]
    controlType: singleInput
    type: string
- title: Database
  items:
  - title: Password Secret
    description: The Secret, in the same namespace, whose key "password" is the password.
    path: .spec.database.passwordSecret
    controlType: singleInput
    type: string
    validation:
    - required: true
  - title: Storage
    description: The size of the database's volume.
    path: .spec.database.storage
    controlType: singleInput
    type: string
    default: 1Gi
    validation:
    - pattern: '^[0-9]+[MGT]i$'
      customError: Give a size such as 500Mi or 10Gi.
  - title: PostgreSQL image
    description: The image of the database server.
    path: .spec.database.image
    controlType: singleInput
    type: string
    default: postgres:17
