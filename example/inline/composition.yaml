apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: team
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: Team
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
          type: inline
          ref: |
            // A namespace for a team, and then its quota. The XR is cluster-scoped.
            #API: {group: "platform.example.org", kind: "Team", version: "v1alpha1", scope: "Cluster"}

            #Input: {
              // The namespace's name. It defaults to the XR's.
              name: string & =~"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"

              // How many pods the team may run.
              pods: int & >=1 | *20
            }

            input: #Input

            graph: nodes: {
              space: object: {apiVersion: "v1", kind: "Namespace", metadata: name: input.name}
              quota: {
                dependsOn: ["space"]
                object: {
                  apiVersion: "v1"
                  kind:       "ResourceQuota"
                  metadata: {name: "team", namespace: input.name}
                  spec: hard: pods: "\(input.pods)"
                }
              }
            }
