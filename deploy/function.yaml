apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-cuegraph
spec:
  # Where make publish pushed it.
  package: registry.example.org/function-cuegraph:v0.1.0
  runtimeConfigRef:
    name: function-cuegraph
