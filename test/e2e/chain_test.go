//go:build e2e && faults

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// TestLongChain is make chain. Each level writes to the XR, which opens Crossplane's circuit breaker.
// It has a time limit, so it needs a machine that does nothing else.
func TestLongChain(t *testing.T) {
	const levels, step = 60, 10 * time.Second
	apply(t, harness.ProjectFile(t, "test/e2e/testdata/xrds.yaml"))
	defineKind(t, group, "Part", "Namespaced")
	c := startChain(t, levels, "exists")
	began := c.parts.first("the first level", func(write) bool { return true }).seen
	for !readyFor(get(t, c.xr), 0) && time.Since(began) < levels*step {
		time.Sleep(time.Second)
	}

	gaps := c.gaps()
	t.Logf("%d levels in %.0f s, with at most %.1f s between two; %d writes to the XR, and %d updates of its objects",
		len(gaps)+1, time.Since(began).Seconds(), slices.Max(gaps).Seconds(), c.xrs.count("MODIFIED"), c.parts.count("MODIFIED"))
	if slices.Max(gaps) > step || !readyFor(get(t, c.xr), 0) {
		t.Errorf("want a ready XR, and %d levels that each follow within %s", levels, step)
	}
	if !c.breakerHasOpened() {
		t.Error("the circuit breaker has not opened")
	}
}
