//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// Each level writes to the XR, which opens Crossplane's circuit breaker. Only the response's TTL then moves it on.
func aLongChain(t *testing.T) {
	const levels, step = 60, 10 * time.Second
	fn := newFunction(t)
	fn.interval = time.Minute // The default.
	fn.start()
	s := fn.newStack(t)
	s.setModule(`import "list"
for n in list.Range(0, 60, 1) {
	graph: nodes: "n\(n)": #Part & {#name: "n\(n)", readyWhen: type: "exists", if n > 0 {dependsOn: ["n\(n-1)"]}}
}`)
	s.setSteps("Stack", s.fromConfigMap())
	parts, xrs := s.watch(group, "Part"), s.watch(group, "Stack")
	s.create()
	began := parts.first("the first level", func(write) bool { return true }).seen
	for !readyFor(get(t, s.xr), 0) && time.Since(began) < levels*step {
		time.Sleep(time.Second)
	}

	created, last, longest := 0, began, time.Duration(0)
	for _, w := range parts.all() {
		if w.verb == "ADDED" {
			created, last, longest = created+1, w.seen, max(longest, w.seen.Sub(last))
		}
	}
	t.Logf("%d levels in %.0f s, with at most %.1f s between two; %d writes to the XR, and %d updates of its objects",
		created, last.Sub(began).Seconds(), longest.Seconds(), xrs.count("MODIFIED"), parts.count("MODIFIED"))
	if created != levels || longest > step || !readyFor(get(t, s.xr), 0) {
		t.Errorf("want a ready XR, and %d levels that each follow within %s", levels, step)
	}
	if !slices.ContainsFunc(xrs.all(), func(w write) bool { return strings.HasPrefix(condition(w.Object, "Responsive"), "False") }) {
		t.Error("the circuit breaker has not opened")
	}
}
