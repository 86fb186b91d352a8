uiSpecVersion: 0.3
uiSpec:
- title: Network
  items:
  - title: Name
    path: .metadata.name
    controlType: singleInput
    type: string
    validation:
    - maxLength: 63
  - title: Region
    description: The AWS region.
    path: .spec.region
    controlType: singleInput
    type: string
    validation:
    - required: true
    - pattern: '^[a-z]+(-[a-z]+)+-[0-9]$'
      customError: Give a region such as eu-west-1.
  - title: Address range
    description: The VPC's addresses.
    path: .spec.cidr
    controlType: singleInput
    type: string
    default: 10.0.0.0/16
    validation:
    - pattern: '^([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}$'
      customError: Give a range such as 10.0.0.0/16.
- title: Subnets
  description: Leave a zone empty to have no subnet there.
  items:
  - title: Zone a
    description: The subnet's addresses in availability zone a.
    path: .spec.subnets.a
    controlType: singleInput
    type: string
    validation:
    - pattern: '^([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}$'
      customError: Give a range such as 10.0.1.0/24.
  - title: Zone b
    description: The subnet's addresses in availability zone b.
    path: .spec.subnets.b
    controlType: singleInput
    type: string
    validation:
    - pattern: '^([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}$'
      customError: Give a range such as 10.0.2.0/24.
  - title: Zone c
    description: The subnet's addresses in availability zone c.
    path: .spec.subnets.c
    controlType: singleInput
    type: string
    validation:
    - pattern: '^([0-9]{1,3}\.){3}[0-9]{1,3}/[0-9]{1,2}$'
      customError: Give a range such as 10.0.3.0/24.
