package server

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/functioncuegraph/function-cuegraph/internal/worker"
)

// metrics has no label whose values a user chooses.
type metrics struct {
	registry                       *prometheus.Registry
	requests, lookups, memo, kills *prometheus.CounterVec
	stale                          prometheus.Counter
	stages                         *prometheus.HistogramVec
}

func newMetrics() *metrics {
	const namespace = "cuegraph"
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	// A series starts at zero, or an alert on its increase would miss its first event.
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := with.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	return &metrics{
		registry: registry,
		requests: counter("requests_total", "Calls, by the reason that sums up the response.", "reason"),
		lookups:  counter("module_lookups_total", "Lookups of OCI and Git modules, by where the content came from.", "from", "memory", "disk", "download"),
		memo:     counter("memo_lookups_total", "Evaluations asked for, by whether the result was remembered.", "result", "hit", "miss"),
		kills: counter("worker_kills_total", "Workers ended in the middle of a job, by cause.", "cause",
			string(worker.KillTimeout), string(worker.KillMemory), string(worker.KillOutput), string(worker.KillAbandoned), string(worker.KillCrash)),
		stale: with.NewCounter(prometheus.CounterOpts{Namespace: namespace, Name: "stale_responses_total", Help: "Calls served from the last good content of a source that is down."}),
		stages: with.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "stage_duration_seconds", Help: "Time spent in each stage of a call, and in all of it.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
		}, []string{"stage"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) timeStage(stage string, took time.Duration) {
	m.stages.WithLabelValues(stage).Observe(took.Seconds())
}

func (m *metrics) countResult(outcome string, stale bool, took time.Duration) {
	m.requests.WithLabelValues(outcome).Inc()
	m.timeStage("total", took)
	if stale {
		m.stale.Inc()
	}
}

func (m *metrics) countMemo(hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	m.memo.WithLabelValues(result).Inc()
}
