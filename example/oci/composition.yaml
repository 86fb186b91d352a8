apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: scheduledtask
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: ScheduledTask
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
          type: oci
          ref: localhost:5000/example.org/scheduledtask:v0.1.0
