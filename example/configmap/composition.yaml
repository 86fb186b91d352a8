apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: flagset
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: FlagSet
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
          type: configmap
          ref: crossplane-system/flags-module
