package server

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const endless = `import "list"
_r: list.Range(0, 1000, 1)
graph: nodes: [for a in _r for b in _r for c in _r for d in _r if a < 0 {}]`

// startEndless returns once a worker has the call.
func startEndless(t *testing.T, s *harness.Server) (worker int) {
	req := harness.Request(t, harness.Inline(endless), xr)
	go func() { _, _ = s.Client.RunFunction(t.Context(), req) }() // It ends with the server.
	harness.Eventually(t, 30*time.Second, func() string {
		if workers := s.Workers(); len(workers) > 0 {
			worker = workers[0]
			return ""
		}
		return "no worker has started"
	})
	return worker
}

func TestSIGTERMFailsTheProbeAndLetsCallsFinish(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--metrics-address=127.0.0.1:0"}})
	ask, finish := probe(t, s), holdCall(t, s.Client)
	stopped := make(chan int, 1)
	go func() { stopped <- s.Stop() }()
	harness.Eventually(t, 20*time.Second, func() string {
		if status := ask(); status != http.StatusServiceUnavailable {
			return fmt.Sprint("the probe gives ", status)
		}
		return ""
	})
	finish()
	if status := <-stopped; status != 0 {
		t.Errorf("exit status %d:\n%s", status, s.Log())
	}
}

func TestABusyWorkerEndsWithAKilledServer(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--eval-timeout=1m", "--eval-memory=8Gi"}})
	worker := startEndless(t, s)
	time.Sleep(300 * time.Millisecond) // For it to be well into the evaluation.
	s.Kill()
	harness.Eventually(t, 10*time.Second, func() string {
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker)); err == nil && !strings.Contains(string(status), "(zombie)") {
			return "the worker lives on"
		}
		return ""
	})
}
