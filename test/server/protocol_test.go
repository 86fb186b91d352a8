// Package server tests the real binary over gRPC. It needs only Go.
package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	fnv1beta1 "github.com/crossplane/function-sdk-go/proto/v1beta1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	webservice = "cueRef: {type: embedded, ref: webservice}"
	xr         = "{apiVersion: example.org/v1, kind: App, metadata: {name: shop, namespace: team}, spec: {image: nginx}}"
	oneNode    = `graph: nodes: a: object: {apiVersion: "v1", kind: "ConfigMap"}`
)

func desiredIDs(rsp harness.Response) string {
	return strings.Join(slices.Sorted(maps.Keys(rsp.GetDesired().GetResources())), " ")
}

func TestAServiceWaitsForItsDeploymentAndThenStays(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--resolve-interval=42s"}})
	deployment := func(available string) string {
		return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, status: {conditions: [{type: Available, reason: MinimumReplicas, status: '" + available + "'}]}}"
	}
	const service = "{apiVersion: v1, kind: Service, metadata: {name: shop}}"

	for _, step := range []struct {
		deployment, service string
		desired, message    string
		composite           fnv1.Ready
	}{
		{"", "", "deployment", "0 of 2 ready. deployment: is being created. service: waits for deployment.", fnv1.Ready_READY_FALSE},
		{deployment("False"), "", "deployment", "0 of 2 ready. deployment: Available is False (MinimumReplicas). service: waits for deployment.", fnv1.Ready_READY_FALSE},
		{deployment("True"), "", "deployment service", "1 of 2 ready. service: is being created.", fnv1.Ready_READY_UNSPECIFIED},
		{deployment("True"), service, "deployment service", "2 of 2 ready.", fnv1.Ready_READY_UNSPECIFIED},
		{deployment("False"), service, "deployment service", "1 of 2 ready. deployment: Available is False (MinimumReplicas).", fnv1.Ready_READY_UNSPECIFIED},
	} {
		req := harness.Request(t, webservice, xr)
		req.Meta.Tag = "tag"
		for id, text := range map[string]string{"deployment": step.deployment, "service": step.service} {
			if text != "" {
				req.Observed.Resources[id] = &fnv1.Resource{Resource: harness.Struct(t, text)}
			}
		}
		rsp := s.Call(t, req)
		ready := rsp.Condition("GraphReady")
		if desiredIDs(rsp) != step.desired || ready.GetMessage() != step.message || rsp.GetDesired().GetComposite().GetReady() != step.composite {
			t.Errorf("want %s and %q, got %v", step.desired, step.message, rsp)
		}
		if len(rsp.GetResults()) > 0 || len(rsp.GetConditions()) != 3 || ready.GetTarget() != fnv1.Target_TARGET_COMPOSITE_AND_CLAIM ||
			rsp.GetMeta().GetTag() != "tag" || rsp.GetMeta().GetTtl().AsDuration() != 42*time.Second {
			t.Errorf("got %v", rsp)
		}
	}
}

func TestEarlierStepsWorkPassesThrough(t *testing.T) {
	s := harness.Start(t, harness.Options{})
	req := harness.Request(t, harness.Inline("graph: nodes: []"), xr)
	req.Context = harness.Struct(t, "{a: [1, null, {b: true}]}")
	req.Desired = &fnv1.State{
		Composite: &fnv1.Resource{Resource: harness.Struct(t, "status: {a: 1}"), ConnectionDetails: map[string][]byte{"k": {0}}, Ready: fnv1.Ready_READY_TRUE},
		Resources: map[string]*fnv1.Resource{"theirs": {Resource: harness.Struct(t, "kind: A"), Ready: fnv1.Ready_READY_FALSE}},
	}
	rsp := s.Call(t, req)
	if diff := cmp.Diff(req.GetDesired(), rsp.GetDesired(), protocmp.Transform()) + cmp.Diff(req.GetContext(), rsp.GetContext(), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}

	// The older version of the protocol has the same messages.
	beta := &fnv1beta1.RunFunctionRequest{}
	wire, _ := proto.Marshal(req)
	if err := proto.Unmarshal(wire, beta); err != nil {
		t.Fatal(err)
	}
	if got, err := fnv1beta1.NewFunctionRunnerServiceClient(s.Conn).RunFunction(t.Context(), beta); err != nil || len(got.GetConditions()) != 3 {
		t.Errorf("v1beta1 gives %v, error %v", got, err)
	}
}

func TestAConfigMapComesThroughEitherFormOfRequirement(t *testing.T) {
	s := harness.Start(t, harness.Options{})
	configMap := `{apiVersion: v1, kind: ConfigMap, metadata: {name: m, namespace: team},
  data: {README.md: text, _object.cue: '_o: {apiVersion: "v1", kind: "A"}', main.cue: "package m\ngraph: nodes: a: object: _o"}}`

	for _, current := range []bool{true, false} {
		req := harness.Request(t, "cueRef: {type: configmap, ref: m}", xr)
		req.Observed.Resources["a"] = &fnv1.Resource{Resource: harness.Struct(t, "{apiVersion: v1, kind: A}")}
		if !current {
			req.Meta = nil
		}

		first := s.Call(t, req)
		asked := first.GetRequirements()
		//nolint:staticcheck // The deprecated form is what is tested.
		if got := fmt.Sprint(len(asked.GetResources()), len(asked.GetExtraResources())); got != map[bool]string{true: "1 0", false: "0 1"}[current] {
			t.Errorf("with capabilities %t, the requirements are %v", current, asked)
		}
		if desiredIDs(first) != "a" || len(first.GetConditions())+len(first.GetResults()) > 0 {
			t.Errorf("a response that only asks must hold all and say nothing: %v", first)
		}
		if last := s.Reconcile(t, req, configMap); last.Condition("GraphReady").GetReason() != "Ready" || !proto.Equal(last.GetRequirements(), asked) {
			t.Errorf("got %v", last)
		}
		if missing := s.Reconcile(t, req); missing.Condition("ModuleResolved").GetReason() != "NotFound" || !strings.Contains(missing.Fatal(), "team/m") {
			t.Errorf("got %v", missing)
		}
	}
}

func TestBadInputGivesItsReasonAndTheServerGoesOn(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--eval-memory=128Mi"}})
	const clusterXR = "{apiVersion: example.org/v1, kind: App, metadata: {name: shop}}"
	for _, c := range []struct{ step, xr, condition, reason, cause string }{
		{"", xr, "ModuleResolved", "InputInvalid", "the pipeline step has no input"},
		{"{}", xr, "ModuleResolved", "InputInvalid", "spec.cueRef.ref is required; spec.cueRef.type is required"},
		{"cueRef: {type: local, ref: /etc}", xr, "ModuleResolved", "InputInvalid", `spec.cueRef.type is "local"`},
		{"{name: Net, cueRef: {type: oci, reff: x}}", xr, "NetModuleResolved", "InputInvalid", "spec.cueRef.reff is an unknown field"},
		{"cueRef: {type: embedded, ref: nothing}", xr, "ModuleResolved", "NotFound", "webservice"},
		{"cueRef: {type: configmap, ref: m}", clusterXR, "ModuleResolved", "InputInvalid", "namespace/name"},
		{"cueRef: {type: embedded, ref: webservice, pullSecretRef: {name: s}}", xr, "ModuleResolved", "Unauthorized", "Secret team/s does not exist"},
		{webservice, "{metadata: {name: shop}, spec: {replicas: -1}}", "GraphRendered", "InputInvalid", "spec.image is required"},
		{harness.Inline("graph: {"), xr, "GraphRendered", "ModuleInvalid", "inline.cue:1"},
		{harness.Inline(`graph: nodes: a: object: kind: "A"`), xr, "GraphRendered", "GraphInvalid", `node "a" (inline.cue:1) has an object with no apiVersion`},
		{harness.Inline(`graph: {nodes: [], violations: [{message: "never"}]}`), xr, "GraphRendered", "PolicyViolation", "never"},
		{harness.Inline("import \"strings\"\ngraph: nodes: strings.Repeat(strings.Repeat(\"x\", 100000), 100000)"), xr, "GraphRendered", "LimitExceeded", "--eval-memory"},
	} {
		req := &fnv1.RunFunctionRequest{}
		if c.step != "" {
			req = harness.Request(t, c.step, c.xr)
		}
		rsp := s.Reconcile(t, req)
		got := rsp.Condition(c.condition)
		if got.GetReason() != c.reason || got.GetStatus() != fnv1.Status_STATUS_CONDITION_FALSE || len(rsp.GetConditions()) != 3 ||
			len(rsp.GetResults()) != 1 || !strings.Contains(rsp.Fatal(), c.cause) {
			t.Errorf("%s: want %s for %q, got %v", c.step, c.reason, c.cause, rsp)
		}
		if next := s.Call(t, harness.Request(t, harness.Inline(oneNode), xr)); desiredIDs(next) != "a" {
			t.Fatalf("after %s, a good request gives %v", c.step, next)
		}
	}
}

func TestCrossNamespaceRequirementsNeedTheFlag(t *testing.T) {
	req := harness.Request(t, harness.Inline(`graph: {nodes: [], requires: s: {apiVersion: "v1", kind: "Secret", name: "s", namespace: "other"}}`), xr)
	if rsp := harness.Start(t, harness.Options{}).Call(t, req); rsp.GetRequirements() != nil || rsp.Condition("GraphRendered").GetReason() != "GraphInvalid" {
		t.Errorf("without the flag: %v", rsp)
	}
	allowing := harness.Start(t, harness.Options{Args: []string{"--allow-cross-namespace-requires"}})
	if rsp := allowing.Reconcile(t, req, "{kind: Secret, metadata: {name: s, namespace: other}}"); rsp.Condition("GraphReady").GetReason() != "Ready" {
		t.Errorf("with the flag: %v", rsp)
	}
}
