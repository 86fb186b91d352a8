package examples

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestNoExampleBreaksASchema(t *testing.T) {
	for _, e := range harness.Examples(t) {
		// With --crds a finding is an error, which fails the command.
		args := []string{"vet", cmp.Or(e.Path("module"), e.Path("module.cue"), "embedded:"+e.Name), "--format=json", "--crds=xrd.yaml", "--step=composition.yaml"}
		withXR := withFile(withFile(append(args[:len(args):len(args)], "xr.yaml"), "--required", e.Path("required.yaml")), "--observed", e.Path("observed.yaml"))
		for _, args := range [][]string{args, withXR} {
			var report struct {
				Warnings []struct{ Reason, Message string }
			}
			if err := json.Unmarshal([]byte(harness.Run(t, e.Dir, harness.Binary(t), args...)), &report); err != nil {
				t.Fatal(err)
			}
			for _, w := range report.Warnings {
				if w.Reason == "SchemaMismatch" {
					t.Errorf("%s: %s", e.Name, w.Message)
				}
			}
		}
	}
}
