package server

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const endless = `import "list"
_r: list.Range(0, 1000, 1)
graph: nodes: [for a in _r for b in _r for c in _r for d in _r if a < 0 {}]`

// startEndless returns once a worker has the call.
func startEndless(t *testing.T, s *harness.Server) (worker int, response <-chan *fnv1.RunFunctionResponse) {
	done := make(chan *fnv1.RunFunctionResponse, 1)
	req := harness.Request(t, harness.Inline(endless), xr)
	go func() {
		rsp, _ := s.Client.RunFunction(t.Context(), req)
		done <- rsp
	}()
	harness.Eventually(t, 30*time.Second, func() string {
		if workers := s.Workers(); len(workers) > 0 {
			worker = workers[0]
			return ""
		}
		return "no worker has started"
	})
	return worker, done
}

func TestSIGTERMLetsCallsFinish(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--eval-timeout=2s", "--eval-memory=8Gi"}})
	_, response := startEndless(t, s)
	if status := s.Stop(); status != 0 {
		t.Errorf("exit status %d:\n%s", status, s.Log())
	}
	if rsp := (harness.Response{RunFunctionResponse: <-response}); !strings.Contains(rsp.Fatal(), "--eval-timeout") {
		t.Errorf("the call in flight got %v", rsp)
	}
}

func TestABusyWorkerEndsWithAKilledServer(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--eval-timeout=1m", "--eval-memory=8Gi"}})
	worker, _ := startEndless(t, s)
	time.Sleep(300 * time.Millisecond) // For it to be well into the evaluation.
	s.Kill()
	harness.Eventually(t, 10*time.Second, func() string {
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker)); err == nil && !strings.Contains(string(status), "(zombie)") {
			return "the worker lives on"
		}
		return ""
	})
}
