//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// largeCRD has some 110 kB, as a provider's have: two versions, many fields with long descriptions, three
// times over, and required parameters as rules.
func largeCRD(n int) string {
	var fields, version strings.Builder
	for i := range 42 {
		fmt.Fprintf(&fields, `                  field%d:
                    description: |-
                      Setting %[1]d of the resource number %d. If it is left out, the cloud chooses a
                      value, which may differ between regions. Changing it does not replace the resource.
                    properties:
                      id:
                        description: The id of what it refers to.
                        type: string
                    type: object
`, i, n)
	}
	part := func(name string) string {
		return "              " + name + ":\n                type: object\n                properties:\n" + fields.String()
	}
	version.WriteString("    served: true\n    subresources: {status: {}}\n    schema:\n      openAPIV3Schema:\n        type: object\n        properties:\n")
	version.WriteString("          spec:\n            type: object\n            x-kubernetes-validations:\n")
	for i := range 3 {
		fmt.Fprintf(&version, "            - message: spec.forProvider.field%d is a required parameter\n", i)
		fmt.Fprintf(&version, "              rule: \"!('*' in self.managementPolicies) || has(self.forProvider.field%d) || (has(self.initProvider) && has(self.initProvider.field%[1]d))\"\n", i)
	}
	version.WriteString("            properties:\n              managementPolicies: {type: array, items: {type: string}, default: ['*']}\n" + part("forProvider") + part("initProvider"))
	version.WriteString("          status:\n            type: object\n            properties:\n" + part("atProvider"))
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kind%ds.example.org}
spec:
  group: example.org
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  scope: Namespaced
  versions:
  - name: v1beta1
%[2]s  - name: v1beta2
%[2]s`, n, version.String())
}

// Each node has a kind of its own, and waits for the one before it. The last has a mistake.
const moduleOfKinds = `import "list"
observed: _
graph: nodes: {for i in list.Range(0, 20, 1) {
	"n\(i)": object: {
		apiVersion: "example.org/v1beta2", kind: "Kind\(i)"
		spec: forProvider: {
			field0: id: "a"
			field1: id: "b"
			if i == 0 {field2: id: "c"}
			if i > 0 {field2: id: observed["n\(i-1)"].status.atProvider.field0.id}
			if i == 19 {feild3: id: "d"}
		}
	}
}}`

func TestVetWithManyCRDs(t *testing.T) {
	dir, size, count := t.TempDir(), 0, 0
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for ; size < 10e6; count++ {
		text := largeCRD(count)
		write(fmt.Sprintf("kind%d.yaml", count), text)
		size += len(text)
	}
	write("m.cue", moduleOfKinds)
	write("xr", "{apiVersion: example.org/v1, kind: App, metadata: {name: shop, namespace: team}}")

	binary, cache := harness.Binary(t), t.TempDir()
	// A child's peak starts at its parent's, which earlier tests have raised. This resets that.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		t.Fatal(err)
	}
	// The peak is that of the largest process, the command or its worker.
	run := func() (took time.Duration, peakMiB int64) {
		cmd := exec.Command(binary, "vet", "m.cue", "xr", "--crds=.", "--cache-dir="+cache)
		cmd.Dir = dir
		start := time.Now()
		out, _ := cmd.CombinedOutput()
		if took = time.Since(start); strings.Count(string(out), "error:") != 1 || !strings.Contains(string(out), "did you mean field3?") {
			t.Fatalf("vet says:\n%s", out)
		}
		return took, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	}
	cold, coldPeak := run()
	var times []time.Duration
	var peak int64
	for range rounds {
		took, mib := run()
		times, peak = append(times, took), max(peak, mib)
	}
	fmt.Printf("vet of 20 nodes with %d CRDs of %.1f MB: first run %s and %d MiB, then %s and %d MiB\n", count, float64(size)/1e6, ms(cold), coldPeak, ms(median(times)), peak)
}
