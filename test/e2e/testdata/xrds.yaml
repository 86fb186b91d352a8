apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: stacks.test.example.org}
spec:
  group: test.example.org
  names: {kind: Stack, plural: stacks}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}, image: {type: string}}}
          status: {type: object, properties: {value: {type: string}}}
---
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: clusterstacks.test.example.org}
spec:
  group: test.example.org
  names: {kind: ClusterStack, plural: clusterstacks}
  scope: Cluster
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}}}
          status: {type: object, properties: {value: {type: string}}}
---
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: legacystacks.test.example.org}
spec:
  group: test.example.org
  names: {kind: LegacyStack, plural: legacystacks}
  claimNames: {kind: StackClaim, plural: stackclaims}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}}}
          status: {type: object, properties: {value: {type: string}}}
---
# It has no Composition, so it never turns ready.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: barestacks.test.example.org}
spec:
  group: test.example.org
  names: {kind: BareStack, plural: barestacks}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema: {type: object}
