# The XR of every module from test/modgen. Its status has the sources that other controllers write.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: samples.test.example.org}
spec:
  group: test.example.org
  names: {kind: Sample, plural: samples}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {note: {type: string}, extra: {type: boolean}}}
          status:
            type: object
            properties:
              s0: {type: object, x-kubernetes-preserve-unknown-fields: true}
              s1: {type: object, x-kubernetes-preserve-unknown-fields: true}
