apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: stores.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Store, plural: stores}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [region, replicas, tier]
            properties:
              region: {type: string, description: Where the store runs., pattern: '(?i)^[[:alpha:]]+-\d$'}
              replicas: {type: integer, minimum: 1, maximum: 5}
              tier: {type: string, enum: [free, paid], default: free}
              public: {type: boolean}
              share: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: true, multipleOf: 0.25}
              port: {x-kubernetes-int-or-string: true}
              owner: {type: string, minLength: 2, maxLength: 3, not: {enum: [bot]}}
              days: {type: array, items: {type: string, enum: [sat, sun]}}
              hosts: {type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string, format: hostname}}
              tags: {type: object, maxProperties: 2, additionalProperties: {type: string}}
              users:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    token: {type: string, format: password}
              backup:
                type: object
                required: [bucket]
                oneOf: [{required: [keepDays]}, {required: [until]}]
                properties:
                  bucket: {type: string, format: uri}
                  keepDays: {type: integer}
                  until: {type: string, format: date}
              formats:
                type: object
                properties:
                  byte: {type: string, format: byte}
                  cidr: {type: string, format: cidr}
                  time: {type: string, format: date-time}
                  duration: {type: string, format: duration}
                  email: {type: string, format: email}
                  ipv4: {type: string, format: ipv4}
                  ipv6: {type: string, format: ipv6}
                  mac: {type: string, format: mac}
                  uuid: {type: string, format: uuid}
                  short: {type: string, format: k8s-short-name}
                  long: {type: string, format: k8s-long-name}
                  int32: {type: integer, format: int32}
