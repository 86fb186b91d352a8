apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: webapp
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: WebApp
  mode: Pipeline
  pipeline:
  - step: render
    functionRef:
      name: function-cuegraph
    input:
      apiVersion: cuegraph.fn.crossplane.io/v1beta1
      kind: Input
      spec:
        cueRef:
          type: embedded
          ref: webapp
