uiSpecVersion: 0.3
uiSpec:
- title: Broker
  subtitle: Size and placement
  items:
  - title: Host name
    path: .spec.host
    controlType: singleInput
    type: string
    description: The first label of the broker's address.
    validation:
    - required: true
    - pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
  - title: Replicas
    path: .spec.replicas
    controlType: singleInput
    type: integer
    default: 1
    validation:
    - minimum: 1
    - maximum: 5
      customError: More than 5 replicas need the platform team's approval.
  - title: CPU cores
    path: .spec.resources.cpu
    controlType: singleInput
    type: number
  - title: Size
    path: .spec.resources.size
    controlType: singleSelect
    enum: [small, medium, large]
    validation:
    - required: true
      customError: Pick a size.
  - title: Zones
    path: .spec.zones
    controlType: multiSelect
    enum: [eu-1a, eu-1b, eu-1c]
  - title: Durability
    path: .spec.durability
    controlType: radioGroup
    enum: [memory, disk]
    default: memory
    validation:
    - required: true
- title: Access
  items:
  - title: Admin password
    path: .spec.users[0].password
    controlType: singleInput
    type: password
    validation:
    - minLength: 8
  - title: Admin user
    path: .spec.users[0].name
    controlType: singleInput
    readOnly: true
    default: admin
  - title: Protocols
    path: .spec.protocols
    controlType: checkboxGroup
    enum: [amqp, mqtt, stomp]
    default: [amqp]
  - title: Reachable from the internet
    path: .spec.public
    controlType: checkbox
    description: Adds a load balancer.
  - title: Notes
    path: .spec.notes
    controlType: textarea
  - path: .metadata.labels['example.org/created-with']
    type: hidden
    default: form
