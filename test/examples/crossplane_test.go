//go:build crossplane

package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestCrossplaneRender(t *testing.T) {
	core, err := exec.LookPath("crossplane-core")
	if err != nil {
		t.Fatal(err)
	}
	server, registry := harness.Start(t, harness.Options{}), harness.StartRegistry(t)

	for _, e := range harness.Examples(t) {
		t.Run(e.Name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range map[string]string{
				"composition.yaml": e.Composition(t, registry),
				"functions.yaml":   strings.ReplaceAll(e.Read(t, "functions.yaml"), "127.0.0.1:9443", server.Address),
			} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			args := []string{
				"render", e.Path("xr.yaml"), "composition.yaml", "functions.yaml", "--xrd", e.Path("xrd.yaml"),
				"--crossplane-binary", core, "--context-values", "cuegraph.fn.crossplane.io/all-nodes=true",
			}
			out := harness.Run(t, dir, "crossplane", withFile(withFile(args, "-e", e.Path("required.yaml")), "-o", e.Path("observed.yaml"))...)
			checkKinds(t, e, harness.Objects(t, out)[1:])
			if !strings.Contains(out, "type: GraphReady") {
				t.Errorf("the XR has no GraphReady condition:\n%s", out)
			}
		})
	}
}
