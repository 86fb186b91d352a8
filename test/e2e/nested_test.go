//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func aNestedErrorReachesTheTop(t *testing.T) {
	// level defines a Composition, and returns a node for an XR of it.
	level := func(name, module string) string {
		s := newStack(t)
		s.setModule(module)
		s.setSteps("Stack", s.fromConfigMap())
		return fmt.Sprintf(`graph: nodes: %s: object: {apiVersion: %q, kind: "Stack", metadata: name: %[1]q, spec: crossplane: compositionRef: name: %[3]q}`, name, group, s.name)
	}
	grandchild := level("network", `graph: nodes: vpc: object: {apiVersion: "test.example.org/v1", kind: "Part", metadata: name: "vpc", spec: forProvider: {}}`)
	s := start(t, level("platform", grandchild)+"\n"+`graph: nodes: app: #Part & {#name: "app", dependsOn: ["platform"]}`)

	setStatus(t, s.part("vpc"), "{conditions: [{type: Synced, status: 'False', reason: ReconcileError, message: quota exceeded}]}")
	xr := s.awaitGraph("quota exceeded")
	for _, id := range []string{"platform", "network", "vpc"} {
		if !strings.Contains(condition(xr, "GraphReady"), id) {
			t.Errorf("GraphReady does not name %s: %s", id, condition(xr, "GraphReady"))
		}
	}
	if readyFor(xr, 0) || get(t, s.part("app")) != nil {
		t.Fatal("the parent has not waited for its child")
	}
	s.makeReady("vpc", "app")
	awaitReady(t, s.xr)
}

// An XR has no spec.crossplane until Crossplane has found it a Composition.
func aNewChildIsNotReady(t *testing.T) {
	s := newStack(t)
	awaitExists(t, s.object(group, "BareStack", ""))
	s.setModule(`for n in [1, 2, 3, 4, 5] {
	graph: nodes: "child-\(n)": object: {apiVersion: "test.example.org/v1", kind: "BareStack", spec: {}}
	graph: nodes: "app-\(n)": #Part & {#name: "app-\(n)", dependsOn: ["child-\(n)"]}
}`)
	s.setSteps("Stack", s.fromConfigMap())
	s.create()
	s.awaitGraph("Synced is False")
	s.reconciles()
	if parts := list(t, s.part("")); len(parts) > 0 {
		t.Errorf("%d of 5 nodes were created before the XRs that they depend on were ready", len(parts))
	}
}
