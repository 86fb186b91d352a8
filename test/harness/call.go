package harness

import (
	"context"
	"fmt"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"sigs.k8s.io/yaml"
)

// Struct parses one YAML document.
func Struct(t testing.TB, text string) *structpb.Struct {
	t.Helper()
	s := &structpb.Struct{}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = s.UnmarshalJSON(data)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return s
}

// Request returns what a current Crossplane sends for an XR, given the spec of the step's input. Both are YAML.
func Request(t testing.TB, stepSpec, xr string) *fnv1.RunFunctionRequest {
	t.Helper()
	input := Struct(t, "{apiVersion: cuegraph.fn.crossplane.io/v1beta1, kind: Input}")
	input.Fields["spec"] = structpb.NewStructValue(Struct(t, stepSpec))
	return &fnv1.RunFunctionRequest{
		Meta:     &fnv1.RequestMeta{Capabilities: []fnv1.Capability{fnv1.Capability_CAPABILITY_CAPABILITIES, fnv1.Capability_CAPABILITY_REQUIRED_RESOURCES}},
		Input:    input,
		Observed: &fnv1.State{Composite: &fnv1.Resource{Resource: Struct(t, xr)}, Resources: map[string]*fnv1.Resource{}},
	}
}

// Inline returns the spec of a step's input for an inline module.
func Inline(module string) string {
	return fmt.Sprintf("cueRef: {type: inline, ref: %q}", module)
}

// A Response is the last response of a reconcile.
type Response struct{ *fnv1.RunFunctionResponse }

// Condition returns the condition of that type, or nil.
func (r Response) Condition(conditionType string) *fnv1.Condition {
	for _, c := range r.GetConditions() {
		if c.GetType() == conditionType {
			return c
		}
	}
	return nil
}

// Fatal returns the message of the Fatal result, if there is one.
func (r Response) Fatal() string {
	for _, result := range r.GetResults() {
		if result.GetSeverity() == fnv1.Severity_SEVERITY_FATAL {
			return result.GetMessage()
		}
	}
	return ""
}

// Call makes one call. It fails the test if the call itself fails.
func (s *Server) Call(t testing.TB, req *fnv1.RunFunctionRequest) Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	rsp, err := s.Client.RunFunction(ctx, req)
	if err != nil {
		t.Fatalf("RunFunction: %v\n%s", err, s.Log())
	}
	return Response{rsp}
}

// Reconcile calls until the requirements are stable, as Crossplane does. It answers those that ask
// by name from cluster, whose objects are YAML.
func (s *Server) Reconcile(t testing.TB, req *fnv1.RunFunctionRequest, cluster ...string) Response {
	t.Helper()
	req = proto.CloneOf(req)
	var asked *fnv1.Requirements
	for range 6 {
		rsp := s.Call(t, req)
		if rsp.Fatal() != "" || proto.Equal(rsp.GetRequirements(), asked) {
			return rsp
		}
		asked = rsp.GetRequirements()
		req.RequiredResources = answer(t, asked.GetResources(), cluster)
		req.ExtraResources = answer(t, asked.GetExtraResources(), cluster) //nolint:staticcheck // Older Crossplanes use it.
	}
	t.Fatal("the requirements did not settle")
	return Response{}
}

func answer(t testing.TB, selectors map[string]*fnv1.ResourceSelector, cluster []string) map[string]*fnv1.Resources {
	t.Helper()
	answers := map[string]*fnv1.Resources{}
	for key, selector := range selectors {
		answers[key] = &fnv1.Resources{}
		for _, text := range cluster {
			o := Struct(t, text)
			metadata := o.GetFields()["metadata"].GetStructValue().GetFields()
			if o.GetFields()["kind"].GetStringValue() == selector.GetKind() &&
				metadata["name"].GetStringValue() == selector.GetMatchName() && metadata["namespace"].GetStringValue() == selector.GetNamespace() {
				answers[key].Items = append(answers[key].Items, &fnv1.Resource{Resource: o})
			}
		}
	}
	return answers
}
