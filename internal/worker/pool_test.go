package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/internal/module"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

var (
	environTask = Define("test-environ", func(*render.Program, bool) ([]string, error) { return os.Environ(), nil })
	pidTask     = Define("test-pid", func(*render.Program, bool) (int, error) { return os.Getpid(), nil })
	panicTask   = Define("test-panic", func(*render.Program, bool) (bool, error) { panic("hunter2") })
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	m.Run()
}

const (
	healthy = `graph: nodes: a: object: {apiVersion: "v1", kind: "A", spec: input}`
	endless = `import "list"
_r: list.Range(0, 1000, 1)
graph: nodes: [for a in _r for b in _r for c in _r for d in _r if a < 0 {}]`
	hungry = `import "strings"
_s: strings.Repeat(strings.Repeat("x", 100000), 100000)
graph: nodes: []`
	talkative = `import "strings"
graph: {nodes: [], status: text: strings.Repeat(strings.Repeat("x", 1000), 17000)}`
)

func build(t *testing.T, text string) *module.Module {
	t.Helper()
	m, err := module.New(module.Content{Files: module.Files{"main.cue": []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newPool(t *testing.T, o Options) *Pool {
	p := NewPool(o)
	t.Cleanup(p.Close)
	return p
}

func input(n int) render.Values { return render.Values{Input: object.New(map[string]any{"n": n})} }

func mustRender(t *testing.T, p *Pool, m *module.Module, n int) {
	t.Helper()
	out, err := p.Render(t.Context(), m, input(n))
	if err != nil || out.Graph.Nodes[0].Object.Get("spec", "n").Float() != float64(n) {
		t.Fatalf("the healthy module gives %v, error %v", out, err)
	}
}

func TestALimitKillsOneWorkerAndIsRemembered(t *testing.T) {
	for text, c := range map[string]struct {
		options Options
		kill    Kill
		message string
	}{
		endless:   {Options{Timeout: time.Second, Memory: 8 << 30}, KillTimeout, "--eval-timeout"},
		hungry:    {Options{Timeout: time.Minute, Memory: 128 << 20}, KillMemory, "limit of 128 MiB"},
		talkative: {Options{Timeout: time.Minute}, KillOutput, "output is over the limit"},
	} {
		t.Run(string(c.kill), func(t *testing.T) {
			var kills []Kill
			c.options.MemoBytes, c.options.OnKill = 1<<20, func(k Kill) { kills = append(kills, k) }
			p := newPool(t, c.options)
			m := build(t, text)
			try := func() {
				if _, err := p.Render(t.Context(), m, input(0)); reason.Of(err) != reason.LimitExceeded || !strings.Contains(err.Error(), c.message) {
					t.Errorf("got %v, want LimitExceeded with %q", err, c.message)
				}
			}
			var queued sync.WaitGroup
			for range 3 {
				queued.Go(try)
			}
			queued.Wait()
			try()
			if len(kills) != 1 || kills[0] != c.kill {
				t.Errorf("the kills are %v, want one for %s", kills, c.kill)
			}
			p.Timeout = time.Minute
			mustRender(t, p, build(t, healthy), 1)
		})
	}
}

func TestAManifestOverALimitIsRememberedAndBlamesNoOther(t *testing.T) {
	const small = "module: \"t.example/m@v0\"\nlanguage: version: \"v0.15.0\"\n"
	kills := 0
	p := newPool(t, Options{Timeout: time.Minute, Memory: 128 << 20, OnKill: func(Kill) { kills++ }})
	for range 2 {
		if _, err := p.ReadManifest(t.Context(), []byte(small+"custom: x: y: ["+strings.Repeat("{a: 1},", 1000000)+"]")); reason.Of(err) != reason.TooLarge {
			t.Fatalf("got %v, want TooLarge", err)
		}
	}
	if m, err := p.ReadManifest(t.Context(), []byte(small)); m.Path != "t.example/m@v0" || kills != 1 || len(p.idle) != 1 {
		t.Errorf("got %v and error %v after %d kills, with %d workers kept; want one of each", m, err, kills, len(p.idle))
	}
}

func TestAnEndlessModuleLeavesWorkersForOthersAndStopsWithItsCallers(t *testing.T) {
	var abandoned atomic.Int32
	p := newPool(t, Options{Size: 2, Timeout: time.Minute, Memory: 8 << 30, OnKill: func(k Kill) {
		if k == KillAbandoned {
			abandoned.Add(1)
		}
	}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const callers = 8
	m, done := build(t, endless), make(chan error, callers)
	for i := range callers {
		go func() {
			_, err := p.Render(ctx, m, input(i))
			done <- err
		}()
	}
	awaitQueue(t, p.admission, callers-1)

	mustRender(t, p, build(t, healthy), 1)
	if len(done) > 0 {
		t.Fatal("the healthy module was served only after an endless one had ended")
	}
	cancel()
	for range callers {
		if err := <-done; !errors.Is(err, errAbandoned) {
			t.Errorf("got %v", err)
		}
	}
	if abandoned.Load() == 0 || p.admission.total != 0 {
		t.Errorf("%d workers were killed, and %d still count as running", abandoned.Load(), p.admission.total)
	}
}

func awaitQueue(t *testing.T, a *admission, length int) {
	t.Helper()
	for range 10000 {
		a.mu.Lock()
		n := len(a.queue)
		a.mu.Unlock()
		if n == length {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatalf("the queue has not reached %d", length)
}

func TestAFullQueueRefusesOnlyItsOwnModule(t *testing.T) {
	a := newAdmission(4)
	for range maxQueuedPerModule + 1 {
		go func() { _, _ = a.enter(t.Context(), "busy") }()
	}
	awaitQueue(t, a, maxQueuedPerModule)
	if _, err := a.enter(t.Context(), "busy"); err == nil || !strings.Contains(err.Error(), "too many evaluations are waiting") {
		t.Errorf("got %v", err)
	}
	if _, err := a.enter(t.Context(), "other"); err != nil {
		t.Error(err)
	}
}

func TestSuspectsShareAQuarterOfTheWorkers(t *testing.T) {
	a := newAdmission(4)
	for _, digest := range []string{"a", "b"} {
		ticket, _ := a.enter(t.Context(), digest)
		a.leave(ticket, overLimit)
	}
	if !a.admit(&ticket{digest: "a"}) || a.admit(&ticket{digest: "b"}) || !a.admit(&ticket{digest: "healthy"}) {
		t.Errorf("running: %v", a.running)
	}
}

func TestMemoIsBounded(t *testing.T) {
	var hits []bool
	p := newPool(t, Options{MemoBytes: 8 << 10, OnMemo: func(hit bool) { hits = append(hits, hit) }})
	m := build(t, healthy)
	for n := range 50 {
		mustRender(t, p, m, n)
	}
	mustRender(t, p, m, 49)
	mustRender(t, p, m, 0)
	if got := fmt.Sprint(hits[49:]); got != "[false true false]" {
		t.Errorf("hits for a new, the newest and the oldest input: %s", got)
	}
}

func TestWorkersGetNoEnvironment(t *testing.T) {
	t.Setenv("REGISTRY_TOKEN", "hunter2")
	environ, err := environTask.Run(t.Context(), newPool(t, Options{}), nil, true)
	if err != nil || len(environ) == 0 || strings.Contains(fmt.Sprint(environ), "hunter2") {
		t.Errorf("got %v, error %v", environ, err)
	}
}

func TestAWorkerIsReplaced(t *testing.T) {
	p := newPool(t, Options{})
	pid := func() int {
		pid, err := pidTask.Run(t.Context(), p, nil, true)
		if err != nil {
			t.Fatal(err)
		}
		return pid
	}
	first := pid()
	if _, err := panicTask.Run(t.Context(), p, nil, true); reason.Of(err) != reason.ModuleInvalid || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a panic gives %v", err)
	}
	second := pid()
	p.idle[0].kill()
	third := pid()
	last := third
	for i := 0; i < maxJobs && last == third; i++ {
		last = pid()
	}
	if first == second || second == third || third == last {
		t.Errorf("the workers at first, after a panic, after a death and after many jobs: %d, %d, %d, %d", first, second, third, last)
	}
}
