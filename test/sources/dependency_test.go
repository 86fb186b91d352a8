//go:build sources

package sources

import (
	"fmt"
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestATagThatMovesWhileItsDependencyIsDown(t *testing.T) {
	t.Parallel()
	home, libraries := plainRegistry(t), plainRegistry(t)
	libraries.push(t, "t.example/lib:v0.1.0", map[string]string{"cue.mod/module.cue": manifest("lib"), "lib.cue": "package lib\nmark: \"first\"\n"})
	publish := func(version string) {
		home.push(t, "m:moving", map[string]string{
			"cue.mod/module.cue": manifest("m") + fmt.Sprintf("deps: \"t.example/lib@v0\": v: %q\n", version),
			"m.cue":              "package m\nimport \"t.example/lib\"\n" + graph("lib.mark"),
		})
	}
	options := harness.Options{Args: []string{interval}, Env: []string{"CUE_REGISTRY=" + libraries.address}}
	f, refused := startFunction(t, options), startFunction(t, options)
	s := ociStep(home.address+"/m:moving", nil)

	// A refusal is not masked, and neither is it by the outage that follows.
	publish("v0.1.0")
	f.gives(t, s, "Resolved", "first")
	refused.gives(t, s, "Resolved", "first")
	publish("v0.2.0")
	refused.comesToGive(t, s, "NotFound", "lib@v0.2.0")
	libraries.stop()
	refused.comesToGive(t, s, "Unreachable", "lib@v0.2.0")

	f.comesToGive(t, s, "Stale", "first")
	home.stop()
	f.restart(t)
	for range 3 {
		f.gives(t, s, "Stale", "first")
	}
	f.Stop()
	if n := strings.Count(f.Log(), "A source is down"); n != 1 {
		t.Errorf("the outage is logged %d times, want once:\n%s", n, f.Log())
	}
}
