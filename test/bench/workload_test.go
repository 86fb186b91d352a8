//go:build bench && linux

package bench

import (
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// A shape says how a workload's module is written.
type shape struct {
	nodes int
	// text gives objects as YAML text.
	text bool
	// dependsOn is a CUE comprehension in node i. By default each Service depends on its Deployment.
	dependsOn string
	// live has each object read the status of the first.
	live bool
	// salt makes a module differ from others of its shape.
	salt int
}

// module has Deployments, Services and ConfigMaps in turn. input.revision is in every one of them.
func (s shape) module() string {
	open, shut, dependsOn := "", "", s.dependsOn
	imports := `import "list"`
	if s.text {
		open, shut, imports = "yaml.Marshal(", ")", imports+"\n"+`import "encoding/yaml"`
	}
	if dependsOn == "" {
		dependsOn = `if mod(i, 3) == 1 {dependsOn: ["n\(i-1)"]}`
	}
	annotations := ""
	if s.live {
		annotations = `, if i > 0 {annotations: since: observed.n0.status.conditions[0].lastTransitionTime}`
	}
	return fmt.Sprintf(`%s
#Input: {name: string, image: string, replicas: int | *2, revision: string, salt: %d}
input: #Input
graph: nodes: [for i in list.Range(0, %d, 1) {
	let name_ = "\(input.name)-\(i)"
	let metadata_ = {name: name_, labels: revision: input.revision%[7]s}
	id: "n\(i)"
	%[4]s
	if mod(i, 3) == 0 {
		readyWhen: type: "deploymentAvailable"
		object: %[5]s{
			apiVersion: "apps/v1", kind: "Deployment", metadata: metadata_
			spec: {
				replicas: input.replicas
				selector: matchLabels: app: name_
				template: {
					metadata: labels: app: name_
					spec: containers: [{name: "app", image: input.image, ports: [{containerPort: 8080}], env: [{name: "MODE", value: "production"}]}]
				}
			}
		}%[6]s
	}
	if mod(i, 3) == 1 {
		object: %[5]s{apiVersion: "v1", kind: "Service", metadata: metadata_, spec: {selector: app: name_, ports: [{port: 80}]}}%[6]s
	}
	if mod(i, 3) == 2 {
		object: %[5]s{apiVersion: "v1", kind: "ConfigMap", metadata: metadata_, data: {level: "info", region: "eu-west-1"}}%[6]s
	}
}]`, imports, s.salt, s.nodes, dependsOn, open, shut, annotations)
}

const liveMetadata = `
metadata:
  name: NAME
  namespace: team
  uid: 7c1f4a52-93be-4d0a-8f6e-2b5d9c3e1a70
  resourceVersion: "184467"
  generation: 1
  creationTimestamp: "2030-01-01T00:00:00Z"
  labels: {revision: r0000000, crossplane.io/composite: shop}
  annotations: {crossplane.io/composition-resource-name: NAME, cuegraph.fn.crossplane.io/step: default}
  ownerReferences: [{apiVersion: example.org/v1, kind: App, name: shop, uid: 0d9e8f7a-6b5c-4d3e-2f1a-0b9c8d7e6f5a, controller: true}]
  managedFields:
  - manager: apiextensions.crossplane.io/composed/4f6c1b0a9d8e7f6a5b4c3d2e1f0a9b8c7d6e5f4a3b2c1d0e9f8a7b6c5d4e3f2a
    operation: Apply
    apiVersion: v1
    time: "2030-01-01T00:00:00Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations: {"f:crossplane.io/composition-resource-name": {}, "f:cuegraph.fn.crossplane.io/step": {}}
        f:labels: {"f:revision": {}, "f:crossplane.io/composite": {}}
        f:ownerReferences: {'k:{"uid":"0d9e8f7a-6b5c-4d3e-2f1a-0b9c8d7e6f5a"}': {}}`

var liveObjects = [3]string{liveMetadata + `
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata: {"f:labels": {"f:app": {}}}
          f:spec: {"f:containers": {'k:{"name":"app"}': {".": {}, "f:name": {}, "f:image": {},
            "f:env": {'k:{"name":"MODE"}': {".": {}, "f:name": {}, "f:value": {}}},
            "f:ports": {'k:{"containerPort":8080,"protocol":"TCP"}': {".": {}, "f:containerPort": {}}}}}}
  - manager: kube-controller-manager
    operation: Update
    subresource: status
    apiVersion: apps/v1
    time: "2030-01-01T00:00:00Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:availableReplicas: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
        f:conditions:
          'k:{"type":"Available"}': &c {".": {}, "f:lastTransitionTime": {}, "f:lastUpdateTime": {}, "f:message": {}, "f:reason": {}, "f:status": {}, "f:type": {}}
          'k:{"type":"Progressing"}': *c
apiVersion: apps/v1
kind: Deployment
spec:
  replicas: 2
  progressDeadlineSeconds: 600
  selector: {matchLabels: {app: NAME}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      containers: [{name: app, image: "registry.example.org/shop:1.4.0", imagePullPolicy: IfNotPresent, ports: [{containerPort: 8080, protocol: TCP}], env: [{name: MODE, value: production}]}]
status:
  observedGeneration: 1
  replicas: 2
  updatedReplicas: 2
  readyReplicas: 2
  availableReplicas: 2
  conditions:
  - {type: Available, status: "True", reason: MinimumReplicasAvailable, lastTransitionTime: "2030-01-01T00:00:00Z"}
  - {type: Progressing, status: "True", reason: NewReplicaSetAvailable, lastTransitionTime: "2030-01-01T00:00:00Z"}
`, liveMetadata + `
      f:spec: {"f:selector": {}, "f:ports": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:port": {}}}}
apiVersion: v1
kind: Service
spec: {type: ClusterIP, clusterIP: 10.96.0.17, sessionAffinity: None, selector: {app: NAME}, ports: [{port: 80, protocol: TCP, targetPort: 80}]}
status: {loadBalancer: {}}
`, liveMetadata + `
      f:data: {"f:level": {}, "f:region": {}}
apiVersion: v1
kind: ConfigMap
data: {level: info, region: eu-west-1}
`}

const xr = `{apiVersion: example.org/v1, kind: App, metadata: {name: shop, namespace: team}, spec: {image: "registry.example.org/shop:1.4.0", revision: r0000000}}`

// request has every node observed and ready.
func (s shape) request(t *testing.T) *fnv1.RunFunctionRequest {
	req := harness.Request(t, harness.Inline(s.module()), xr)
	for i := range s.nodes {
		req.Observed.Resources[fmt.Sprint("n", i)] = &fnv1.Resource{Resource: harness.Struct(t, strings.ReplaceAll(liveObjects[i%3], "NAME", fmt.Sprint("shop-", i)))}
	}
	return req
}

var revisions atomic.Int64

// changed returns req with an input value that no request has had.
func changed(req *fnv1.RunFunctionRequest) *fnv1.RunFunctionRequest {
	composite := proto.CloneOf(req.GetObserved().GetComposite())
	composite.Resource.Fields["spec"].GetStructValue().Fields["revision"] = structpb.NewStringValue(fmt.Sprintf("r%07d", revisions.Add(1)))
	return &fnv1.RunFunctionRequest{Meta: req.GetMeta(), Input: req.GetInput(), Observed: &fnv1.State{Composite: composite, Resources: req.GetObserved().GetResources()}}
}

// changedStatus returns req with a value in the first object's status that no request has had.
func changedStatus(req *fnv1.RunFunctionRequest) *fnv1.RunFunctionRequest {
	resources := maps.Clone(req.GetObserved().GetResources())
	resources["n0"] = proto.CloneOf(resources["n0"])
	conditions := resources["n0"].GetResource().GetFields()["status"].GetStructValue().GetFields()["conditions"].GetListValue()
	conditions.GetValues()[0].GetStructValue().Fields["lastTransitionTime"] = structpb.NewStringValue(time.Unix(revisions.Add(1), 0).UTC().Format(time.RFC3339))
	return &fnv1.RunFunctionRequest{Meta: req.GetMeta(), Input: req.GetInput(), Observed: &fnv1.State{Composite: req.GetObserved().GetComposite(), Resources: resources}}
}

func unchanged(req *fnv1.RunFunctionRequest) *fnv1.RunFunctionRequest { return req }
