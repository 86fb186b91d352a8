apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: gates.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {kind: Gate, plural: gates}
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
            required: [peers]
            properties:
              peers: {type: array, items: {type: string}}
              ranges: {type: array, default: [0.0.0.0/0], items: {type: string}}
              features: {type: array, default: [backup, public], items: {type: string, enum: [backup, public, audit]}}
              tags: {type: object, default: {team: none}, additionalProperties: {type: string}}
              protect: {type: boolean, default: true}
              mirror:
                type: object
                required: [host, paths]
                properties:
                  host: {type: string}
                  paths: {type: array, items: {type: string}}
                  ports: {type: array, default: [443], items: {type: integer}}
