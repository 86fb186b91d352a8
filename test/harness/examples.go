package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// An Example is a directory of example/.
type Example struct{ Name, Dir string }

// Examples lists the project's examples.
func Examples(t testing.TB) []Example {
	t.Helper()
	compositions, err := filepath.Glob(filepath.Join(Root(), "example", "*", "composition.yaml"))
	if err != nil || len(compositions) == 0 {
		t.Fatal("there are no examples", err)
	}
	var examples []Example
	for _, path := range compositions {
		examples = append(examples, Example{Name: filepath.Base(filepath.Dir(path)), Dir: filepath.Dir(path)})
	}
	return examples
}

// Path returns the path of one of the example's files, or nothing if it has no such file.
func (e Example) Path(name string) string {
	path := filepath.Join(e.Dir, name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// Read returns one of the example's files.
func (e Example) Read(t testing.TB, name string) string {
	t.Helper()
	return ReadFile(t, e.Dir, name)
}

// Composition returns the example's Composition, after publishing its module to r if it has one to publish.
func (e Example) Composition(t testing.TB, r *Registry) string {
	t.Helper()
	if dir := e.Path("module"); dir != "" {
		r.Publish(t, dir, "v0.1.0")
	}
	return strings.ReplaceAll(e.Read(t, "composition.yaml"), "localhost:5000", r.Address)
}
