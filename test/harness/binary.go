// Package harness runs the real binary for tests and benchmarks, and calls it as Crossplane does.
// Everything that it starts listens on loopback only.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// BinaryVariable names a binary that is already built, for tests that run where Go cannot build.
const BinaryVariable = "FUNCTION_CUEGRAPH_BINARY"

var buildDir string

var build = sync.OnceValues(func() (path string, err error) {
	if path := os.Getenv(BinaryVariable); path != "" {
		return path, nil
	}
	if buildDir, err = os.MkdirTemp("", "function-cuegraph-test"); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-o", buildDir+string(filepath.Separator), ".")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(buildDir, "function-cuegraph"))
})

// Binary builds function-cuegraph, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Main runs a package's tests, and then removes the binary. Call it from TestMain.
func Main(m *testing.M) {
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

// Run runs a program to its end and returns its standard output. It fails the test if the program fails.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, stderr.String())
	}
	return string(out)
}
