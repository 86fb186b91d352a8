package server

import (
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestTheMemoryLimitHoldsBelowThatOfAnEvaluation(t *testing.T) {
	const gigabyte = `import "strings"
_s: strings.Repeat(strings.Repeat("x", 10000), 100000)
graph: nodes: []`
	s := harness.Start(t, harness.Options{Args: []string{"--memory-limit=384Mi", "--eval-memory=8Gi", "--eval-timeout=2m"}})
	if !strings.Contains(s.Log(), `"workers":3,"memoryLimitMiB":384`) {
		t.Errorf("the server starts with:\n%s", s.Log())
	}
	if fatal := s.Call(t, harness.Request(t, harness.Inline(gigabyte), xr)).Fatal(); !strings.Contains(fatal, "was left of the function's 384 MiB") {
		t.Errorf("the large module gives %q", fatal)
	}
	if rsp := s.Call(t, harness.Request(t, harness.Inline(oneNode), xr)); desiredIDs(rsp) != "a" {
		t.Errorf("the small module gives %v", rsp)
	}
}
