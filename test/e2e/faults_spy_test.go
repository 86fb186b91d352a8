//go:build e2e && faults

package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/grpc"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// An exchange is the last call of a reconcile.
type exchange struct {
	request *fnv1.RunFunctionRequest
	harness.Response
}

// A spy stands between Crossplane and the function. A request is the proof that a reconcile has seen a fault.
type spy struct {
	owner   *testing.T
	options harness.Options

	mu     sync.Mutex
	server *harness.Server
	// latest has the last two exchanges of each namespace's XR, and failed counts the calls that got no answer.
	latest map[string][2]exchange
	failed int
}

func startSpy(t *testing.T, address string) *spy {
	// Each XR is reconciled this often. Any less, and many XRs would keep the control plane busy with just that.
	const resolveInterval = 5 * time.Second
	s := &spy{owner: t, latest: map[string][2]exchange{}}
	s.options = harness.Options{Args: []string{"--resolve-interval=" + resolveInterval.String()}, Env: []string{"PEQUOD_CACHE_DIR=" + t.TempDir()}}
	s.server = harness.Start(t, s.options)
	(&balancer{replicas: []*harness.Server{{Client: s}}}).serve(t, address)
	return s
}

func (s *spy) RunFunction(ctx context.Context, req *fnv1.RunFunctionRequest, _ ...grpc.CallOption) (*fnv1.RunFunctionResponse, error) {
	s.mu.Lock()
	server := s.server
	s.mu.Unlock()
	rsp, err := server.Client.RunFunction(ctx, req)

	s.mu.Lock()
	defer s.mu.Unlock()
	if call := (exchange{req, harness.Response{RunFunctionResponse: rsp}}); err != nil {
		s.failed++
	} else if call.Condition("GraphReady") != nil {
		namespace := req.GetObserved().GetComposite().GetResource().GetFields()["metadata"].GetStructValue().GetFields()["namespace"].GetStringValue()
		s.latest[namespace] = [2]exchange{s.latest[namespace][1], call}
	}
	return rsp, err
}

func (s *spy) lastTwo(namespace string) (before, last exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest[namespace][0], s.latest[namespace][1]
}

// interrupt kills the function, and starts it again once a call has failed.
func (s *spy) interrupt() {
	failures := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.failed
	}
	before := failures()
	s.server.Kill()
	harness.Eventually(s.owner, patience, func() string {
		if failures() == before {
			return "no call has failed"
		}
		return ""
	})
	server := harness.Start(s.owner, s.options)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.server = server
}
