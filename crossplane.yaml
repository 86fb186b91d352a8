apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-cuegraph
  annotations:
    meta.crossplane.io/source: github.com/functioncuegraph/function-cuegraph
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Composes an ordered graph of resources from a CUE module.
    meta.crossplane.io/readme: |
      A composition function that pulls a CUE module from an OCI registry, Git or a ConfigMap, fills in
      the composite resource, and creates the module's resources in dependency order. It reports their
      readiness as conditions.
spec:
  capabilities:
  - composition
  crossplane:
    version: ">=v2.0.0-0"
