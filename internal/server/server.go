// Package server runs the function as a service: gRPC with mutual TLS and health, and metrics.
package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/functioncuegraph/function-cuegraph/fn"
	"github.com/functioncuegraph/function-cuegraph/internal/engine"
	"github.com/functioncuegraph/function-cuegraph/internal/source"
	"github.com/functioncuegraph/function-cuegraph/internal/worker"
)

const (
	// stopWithin is how long a stop waits for calls in flight. Kubernetes allows 30 seconds.
	stopWithin = 25 * time.Second
	// restAfter is how long after its last call the server gives back the memory that it does not use.
	restAfter = 15 * time.Second
)

// Options configure the server.
type Options struct {
	Network, Address string
	// Insecure turns TLS off. Otherwise CertsDir has tls.crt, tls.key and the clients' ca.crt.
	Insecure        bool
	CertsDir        string
	MaxRequestBytes int
	// MetricsAddress is empty for no metrics.
	MetricsAddress      string
	AllowCrossNamespace bool

	Sources source.Options
	Workers worker.Options
	Log     *slog.Logger
}

// Run serves until ctx ends, and then lets the calls in flight finish.
func Run(ctx context.Context, o Options) error {
	transport, err := o.credentials()
	if err != nil {
		return err
	}
	m := newMetrics()
	o.Workers.OnMemo = m.countMemo
	o.Workers.OnKill = func(_ context.Context, cause worker.Kill) { m.kills.WithLabelValues(string(cause)).Inc() }
	pool := worker.NewPool(o.Workers)
	defer pool.Close()
	o.Sources.Manifests, o.Sources.Log = pool, o.Log
	o.Sources.OnLookup = func(from string) { m.lookups.WithLabelValues(from).Inc() }
	resolver, err := source.New(o.Sources)
	if err != nil {
		return err
	}

	rest := time.AfterFunc(restAfter, debug.FreeOSMemory)
	defer rest.Stop()
	server := fn.NewServer(&fn.Function{
		Engine: &engine.Engine{Resolver: resolver, Renderer: pool, AllowCrossNamespace: o.AllowCrossNamespace, OnStage: m.timeStage},
		TTL:    o.Sources.ResolveInterval,
		Log:    o.Log,
		OnResult: func(outcome string, stale bool, took time.Duration) {
			m.countResult(outcome, stale, took)
			rest.Reset(restAfter)
		},
	},
		grpc.Creds(transport),
		grpc.MaxRecvMsgSize(o.MaxRequestBytes),
		// With a window that holds a whole request, the client never stops to wait for more of it.
		grpc.StaticStreamWindowSize(engine.MaxResponseBytes),
		grpc.StaticConnWindowSize(4*engine.MaxResponseBytes),
	)
	healthy := health.NewServer()
	for name := range server.GetServiceInfo() {
		healthy.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(server, healthy)
	reflection.Register(server)

	listener, err := net.Listen(o.Network, o.Address)
	if err != nil {
		return fmt.Errorf("cannot serve the function (see --address): %w", err)
	}
	defer listener.Close()
	started := []any{"address", listener.Addr().String(), "tls", !o.Insecure}
	if o.MetricsAddress != "" {
		metricsListener, err := net.Listen("tcp", o.MetricsAddress)
		if err != nil {
			return fmt.Errorf(`cannot serve metrics (--metrics-address="" turns them off): %w`, err)
		}
		metricsServer := &http.Server{Handler: m.handler(), ReadHeaderTimeout: 10 * time.Second}
		defer metricsServer.Close()
		go func() { _ = metricsServer.Serve(metricsListener) }() // It ends with Close.
		started = append(started, "metrics", metricsListener.Addr().String())
	}
	o.Log.Info("serving", started...)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	healthy.Shutdown()
	defer time.AfterFunc(stopWithin, server.Stop).Stop()
	server.GracefulStop()
	o.Log.Info("stopped")
	return nil
}

func (o Options) credentials() (credentials.TransportCredentials, error) {
	if o.Insecure {
		return insecure.NewCredentials(), nil
	}
	if _, err := loadTLS(o.CertsDir); err != nil {
		return nil, fmt.Errorf("cannot use the certificates in %s: %w", o.CertsDir, err)
	}
	// Read for each connection, so that renewed certificates need no restart.
	return credentials.NewTLS(&tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return loadTLS(o.CertsDir) },
	}), nil
}

func loadTLS(dir string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return nil, err
	}
	ca, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	if !clients.AppendCertsFromPEM(ca) {
		return nil, errors.New("ca.crt holds no PEM certificate")
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}, nil
}
