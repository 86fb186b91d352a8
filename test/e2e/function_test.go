//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// A function is a server, and the Function by which Crossplane calls it.
type function struct {
	*harness.Server
	name, address string
	// binary and interval default to this commit's binary and the package's interval.
	binary   string
	interval time.Duration
	// owner is the test that outlives every restart.
	owner    *testing.T
	cacheDir string
}

var functions atomic.Int32

// newFunction registers a Function for one test, which can then stop or change its server without
// disturbing the others. It does what hack/control-plane.sh does for the shared one.
func newFunction(t *testing.T) *function {
	n := functions.Add(1)
	// The port lies below those that the kernel hands out, so it stays free during a restart.
	f := &function{name: fmt.Sprint("function", n), address: fmt.Sprint("127.0.0.1:", 9500+n), owner: t, cacheDir: t.TempDir()}
	revision := apply(t, fmt.Sprintf(`
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata: {name: %s, annotations: {crossplane.io/paused: "true"}}
spec: {package: "example.invalid/%[1]s:v0.0.0"}
---
apiVersion: pkg.crossplane.io/v1
kind: FunctionRevision
metadata: {name: %[1]s, labels: {pkg.crossplane.io/package: %[1]s}, annotations: {crossplane.io/paused: "true"}}
spec: {desiredState: Active, revision: 1, image: "example.invalid/%[1]s:v0.0.0"}`, f.name))
	setStatus(t, revision, fmt.Sprintf("{endpoint: %q, capabilities: [composition]}", f.address))
	return f
}

func (f *function) start() {
	cmd := exec.Command(cmp.Or(f.binary, harness.Binary(f.owner)),
		"--debug", "--metrics-address=", "--address="+f.address, "--resolve-interval="+cmp.Or(f.interval, interval).String())
	cmd.Env = append(os.Environ(), "PEQUOD_CACHE_DIR="+f.cacheDir)
	f.Server = harness.StartCommand(f.owner, cmd)
}

func (f *function) restart() {
	f.Kill()
	f.start()
}
