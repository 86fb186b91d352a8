apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-cuegraph
  annotations:
    # crossplane render calls a server that is already running, and pulls no package.
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: 127.0.0.1:9443
spec:
  package: registry.example.org/function-cuegraph:v0.1.0
