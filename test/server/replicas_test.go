package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// Crossplane's client (internal/xfn/function_runner.go) calls the replicas in turn, waits for one to be
// ready, and has no retry policy and no keepalive.
const crossplaneServiceConfig = `{"loadBalancingConfig": [{"round_robin": {}}], "methodConfig": [{"name": [{}], "waitForReady": true}]}`

// A service stands for the function's headless Service. Like gRPC's DNS resolver, it gives its addresses
// only when gRPC asks again.
type service struct {
	*manual.Resolver
	state atomic.Pointer[resolver.State]
}

func (s *service) set(replicas ...*harness.Server) {
	var state resolver.State
	for _, r := range replicas {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: r.Address}}})
	}
	s.state.Store(&state)
}

func dialAsCrossplane(t *testing.T, own harness.Certificate, first *harness.Server) (fnv1.FunctionRunnerServiceClient, *service) {
	s := &service{Resolver: manual.NewBuilderWithScheme("test")}
	s.set(first)
	s.InitialState(*s.state.Load())
	s.ResolveNowCallback = func(resolver.ResolveNowOptions) { go s.UpdateState(*s.state.Load()) }
	roots := x509.NewCertPool()
	roots.AddCert(own.Leaf)
	conn := harness.Must(grpc.NewClient("test:///127.0.0.1", grpc.WithResolvers(s), grpc.WithNoProxy(), grpc.WithDefaultServiceConfig(crossplaneServiceConfig),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{own.Certificate}}))))
	t.Cleanup(func() { _ = conn.Close() })
	return fnv1.NewFunctionRunnerServiceClient(conn), s
}

// holdCall returns once a server has a call whose registry does not answer. finish lets it answer, and
// checks that the call's response arrives.
func holdCall(t *testing.T, client fnv1.FunctionRunnerServiceClient) (finish func()) {
	asked, arrive := context.WithCancel(t.Context())
	held, release := context.WithCancel(t.Context())
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrive()
		<-held.Done()
		http.NotFound(w, r)
	}))
	t.Cleanup(registry.Close)

	var rsp harness.Response
	req, done := harness.Request(t, "cueRef: {type: oci, ref: '"+registry.Listener.Addr().String()+"/m:v1'}", xr), make(chan error, 1)
	go func() {
		var err error
		rsp.RunFunctionResponse, err = client.RunFunction(t.Context(), req)
		done <- err
	}()
	select {
	case <-asked.Done():
	case err := <-done:
		t.Fatalf("the registry was not asked: %v, error %v", rsp, err)
	}
	return func() {
		release()
		if err := <-done; err != nil || rsp.Condition("ModuleResolved").GetStatus() != fnv1.Status_STATUS_CONDITION_FALSE {
			t.Errorf("the call in flight gives %v, error %v", rsp, err)
		}
	}
}

func TestANewReplicaGetsCallsAndNoneIsLost(t *testing.T) {
	const clients, mostCalls, wantConnections = 4, 20000, 5
	own := harness.NewCertificate(t)
	args := []string{"--max-connection-age=200ms", "--eval-timeout=1m"}
	first, second := startTLS(t, own, args...), startTLS(t, own, args...)
	client, service := dialAsCrossplane(t, own, first)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	finish := holdCall(t, client) // It outlasts its connection's age many times over.
	service.set(first, second)

	var calls sync.WaitGroup
	var mu sync.Mutex
	connections := map[string]map[string]bool{first.Address: {}, second.Address: {}}
	enough := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return min(len(connections[first.Address]), len(connections[second.Address])) >= wantConnections
	}
	for i := range clients {
		// The larger ones are still being sent when a connection is told to close.
		req := harness.Request(t, harness.Inline(oneNode), xr)
		req.Context = harness.Struct(t, fmt.Sprintf("text: x%s", strings.Repeat("x", i*100000)))
		calls.Go(func() {
			for n := 0; n < mostCalls && !enough(); n++ {
				var from peer.Peer
				rsp, err := client.RunFunction(ctx, req, grpc.Peer(&from))
				if err != nil || desiredIDs(harness.Response{RunFunctionResponse: rsp}) != "a" {
					t.Errorf("a call gives %v, error %v", rsp.GetResults(), err)
					return
				}
				mu.Lock()
				connections[from.Addr.String()][from.LocalAddr.String()] = true
				mu.Unlock()
			}
		})
	}
	if calls.Wait(); !enough() {
		t.Errorf("the first replica has answered on %d connections, and the new one on %d", len(connections[first.Address]), len(connections[second.Address]))
	}
	finish()
}
