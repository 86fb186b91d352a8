package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestMutualTLS(t *testing.T) {
	own := harness.NewCertificate(t)
	dir, trusted, stranger := own.Dir, own.Certificate, harness.NewCertificate(t).Certificate
	s := harness.Start(t, harness.Options{Args: []string{"--insecure=false"}, Env: []string{"TLS_SERVER_CERTS_DIR=" + dir}})
	roots := x509.NewCertPool()
	roots.AddCert(trusted.Leaf)

	for name, certificates := range map[string][]tls.Certificate{"trusted": {trusted}, "stranger": {stranger}, "none": nil} {
		conn := harness.Must(grpc.NewClient(s.Address, grpc.WithNoProxy(), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, Certificates: certificates}))))
		_, err := fnv1.NewFunctionRunnerServiceClient(conn).RunFunction(t.Context(), harness.Request(t, webservice, xr))
		if (err == nil) != (name == "trusted") {
			t.Errorf("a client whose certificate is %s: error %v", name, err)
		}
		_ = conn.Close()
	}
}

func scrape(t *testing.T, s *harness.Server) string {
	rsp, err := http.Get("http://" + s.MetricsAddress + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer rsp.Body.Close()
	return string(harness.Must(io.ReadAll(rsp.Body)))
}

func TestAnAbandonedCallIsNotABrokenModule(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--metrics-address=127.0.0.1:0", "--eval-timeout=1m", "--eval-memory=4Gi"}})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	const endless = `import "list"
_r: list.Range(0, 1000, 1)
graph: nodes: [for a in _r for b in _r for c in _r for d in _r if a < 0 {}]`
	if _, err := s.Client.RunFunction(ctx, harness.Request(t, harness.Inline(endless), xr)); err == nil {
		t.Fatal("an endless module was answered")
	}
	harness.Eventually(t, 20*time.Second, func() string {
		if metrics := scrape(t, s); !strings.Contains(metrics, `cuegraph_requests_total{reason="Abandoned"} 1`) {
			return "the call is not counted as abandoned in:\n" + metrics
		}
		return ""
	})
}

func TestMetricsHealthAndAQuietLog(t *testing.T) {
	s := harness.Start(t, harness.Options{Args: []string{"--metrics-address=127.0.0.1:0"}})
	health, err := grpc_health_v1.NewHealthClient(s.Conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if err != nil || health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health is %v, error %v", health, err)
	}

	// What the module does not read costs no evaluation.
	for _, version := range []string{"1", "2", "3"} {
		s.Call(t, harness.Request(t, webservice, strings.Replace(xr, "name: shop", "name: shop, resourceVersion: '"+version+"'", 1)))
	}
	if lines := strings.Count(s.Log(), "\n"); lines != 1 {
		t.Errorf("healthy calls are logged:\n%s", s.Log())
	}
	s.Call(t, harness.Request(t, "{}", xr))

	metrics := scrape(t, s)
	for _, want := range []string{
		`cuegraph_requests_total{reason="Waiting"} 3`, `cuegraph_requests_total{reason="InputInvalid"} 1`,
		`cuegraph_memo_lookups_total{result="hit"} 2`, `cuegraph_memo_lookups_total{result="miss"} 1`,
		`cuegraph_stage_duration_seconds_count{stage="plan"} 3`, `cuegraph_worker_kills_total{cause="timeout"} 0`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("no %s in:\n%s", want, metrics)
		}
	}
	if s.Stop(); !strings.Contains(s.Log(), `"xr":"App team/shop","reason":"InputInvalid"`) {
		t.Errorf("the failure is not logged:\n%s", s.Log())
	}
}
