//go:build e2e && faults

package e2e

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// An exchange is the last call of a reconcile.
type exchange struct {
	request *fnv1.RunFunctionRequest
	harness.Response
	at time.Time
}

// repeats reports whether the reconcile before has written nothing, and nor has anyone else since.
// Crossplane's tag is a hash of the request.
func (e exchange) repeats(before exchange) bool {
	return before.request != nil && e.request.GetMeta().GetTag() == before.request.GetMeta().GetTag() && proto.Equal(e.GetDesired(), before.GetDesired()) &&
		proto.Equal(e.Condition("ModuleResolved"), before.Condition("ModuleResolved"))
}

// A spy stands between Crossplane and the function. A request is the proof that a reconcile has seen a fault.
type spy struct {
	owner      *testing.T
	options    harness.Options
	reconciles atomic.Int64

	mu     sync.Mutex
	server *harness.Server
	// latest has the last two exchanges of each namespace's XR, and failed counts the calls that got no answer.
	latest map[string][2]exchange
	failed int
}

func startSpy(t *testing.T, address string) *spy {
	s := &spy{owner: t, latest: map[string][2]exchange{}}
	s.options = harness.Options{Args: []string{"--resolve-interval=1s"}, Env: []string{"PEQUOD_CACHE_DIR=" + t.TempDir()}}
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
	switch call := (exchange{req, harness.Response{RunFunctionResponse: rsp}, time.Now()}); {
	case err != nil:
		s.failed++
	case call.Condition("GraphReady") == nil:
		rsp.Meta.Ttl = durationpb.New(time.Hour) // The shortest of a pipeline's steps counts.
	default:
		namespace := req.GetObserved().GetComposite().GetResource().GetFields()["metadata"].GetStructValue().GetFields()["namespace"].GetStringValue()
		if s.reconciles.Add(1); call.repeats(s.latest[namespace][1]) {
			// Or the control plane would spend most of its time on XRs that have settled.
			rsp.Meta.Ttl = durationpb.New(time.Hour)
		}
		s.latest[namespace] = [2]exchange{s.latest[namespace][1], call}
	}
	return rsp, err
}

func (s *spy) lastTwo(namespace string) (before, last exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest[namespace][0], s.latest[namespace][1]
}

// kill kills the function. revive starts it again, once a call has failed.
func (s *spy) kill() (revive func()) {
	failures := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.failed
	}
	before := failures()
	s.server.Kill()
	return func() {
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
}
