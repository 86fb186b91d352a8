package worker

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/functioncuegraph/function-cuegraph/internal/module"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// The defaults of Options.
const (
	DefaultTimeout = 10 * time.Second
	DefaultMemory  = 512 << 20
)

const (
	// A worker that has had no job for idleFor is stopped, but for the last, which gets lastIdleFor.
	idleFor     = 15 * time.Second
	lastIdleFor = 10 * time.Minute
)

// A Kill is why a worker was ended in the middle of a job.
type Kill string

// The causes of a Kill.
const (
	KillTimeout   Kill = "timeout"
	KillMemory    Kill = "memory"
	KillOutput    Kill = "output"
	KillAbandoned Kill = "abandoned"
	KillCrash     Kill = "crash"
)

// Options configure a Pool. Each has a default.
type Options struct {
	// Timeout and Memory limit one job.
	Timeout time.Duration
	Memory  int64
	// Size is the most workers that run at once.
	Size int
	// MemoBytes bounds the remembered results. With zero, none are remembered.
	MemoBytes int64

	OnKill func(Kill)
	OnMemo func(hit bool)
}

// A Pool starts workers as they are needed, and stops those that are not. It is safe for concurrent use.
type Pool struct {
	Options
	admission *admission
	outputs   *memo[*render.Output]
	infos     *memo[render.Info]
	manifests *memo[module.Manifest]

	mu sync.Mutex
	// idle has the most recently used worker last.
	idle   []*process
	reaper *time.Timer
	closed bool
}

var errAbandoned = reason.Errorf(reason.LimitExceeded, "the caller stopped waiting before the module was evaluated")

// NewPool returns a Pool, with no workers yet.
func NewPool(o Options) *Pool {
	const infoBytes, manifestBytes = 4 << 20, 1 << 20
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.Memory = cmp.Or(o.Memory, DefaultMemory)
	o.Size = cmp.Or(o.Size, min(max(runtime.GOMAXPROCS(0), 2), 8)+2)
	if o.OnKill == nil {
		o.OnKill = func(Kill) {}
	}
	if o.OnMemo == nil {
		o.OnMemo = func(bool) {}
	}
	p := &Pool{
		Options:   o,
		admission: newAdmission(o.Size),
		outputs:   newMemo(o.MemoBytes, sizeOfOutput),
		infos:     newMemo(infoBytes, sizeOfInfo),
		manifests: newMemo(manifestBytes, sizeOfManifest),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reaper = time.AfterFunc(idleFor, p.reap)
	return p
}

// Close stops the idle workers, and each busy one when its job is done.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reaper.Stop()
	for _, w := range p.idle {
		w.stop()
	}
	p.idle, p.closed = nil, true
}

// A killError says that a job was ended for a limit, as opposed to one that never ran.
type killError struct{ error }

func (e killError) Unwrap() error { return e.error }

// inTurn waits for a job's turn, and keeps it until do returns. do may run the job.
func (p *Pool) inTurn(ctx context.Context, j job, do func(run func() error) error) error {
	t, err := p.admission.enter(ctx, j.owner)
	if err != nil {
		return err
	}
	o := inconclusive
	defer func() { p.admission.leave(t, o) }()
	return do(func() (err error) {
		o, err = p.run(ctx, j, t)
		return err
	})
}

func (p *Pool) run(ctx context.Context, j job, t *ticket) (outcome, error) {
	// A suspect gets a worker of its own, so that it takes none down that has other modules built.
	var w *process
	if !t.suspect {
		w = p.takeIdle(j.digest())
	}
	reused := w != nil
	kill, err := p.attempt(ctx, j, w, t.suspect)
	if kill == KillCrash && reused { // It may have died while it was idle.
		kill, err = p.attempt(ctx, j, nil, t.suspect)
	}

	if kill == "" {
		if j.task == renderTask.name && err == nil {
			return evaluated, nil
		}
		return inconclusive, err
	}
	p.OnKill(kill)
	if kill == KillAbandoned {
		return inconclusive, errAbandoned
	}
	return overLimit, killError{p.explain(kill)}
}

// attempt runs a job in w, or in a new worker.
func (p *Pool) attempt(ctx context.Context, j job, w *process, suspect bool) (Kill, error) {
	if w == nil {
		var err error
		if w, err = startProcess(p.Memory); err != nil {
			return "", reason.Errorf(reason.InternalError, "the function cannot start a worker process: %v", err)
		}
	}
	if suspect {
		w.deprioritize()
	}

	guarded, stop := w.guardMemory(ctx, p.Memory)
	defer stop()
	limited, cancel := context.WithTimeout(guarded, p.Timeout)
	defer cancel()
	spare := context.AfterFunc(limited, w.kill)
	r, err := w.exchange(j)
	alive := spare()

	if err != nil {
		switch status := w.stop(); {
		case status == exitMemory || w.ranOutOfMemory() || errors.Is(context.Cause(limited), errOverMemory):
			return KillMemory, nil
		case status == exitReplySize:
			return KillOutput, nil
		case ctx.Err() != nil:
			return KillAbandoned, nil
		case errors.Is(limited.Err(), context.DeadlineExceeded):
			return KillTimeout, nil
		default:
			return KillCrash, nil
		}
	}
	if !alive || r.Spent || suspect || !p.putIdle(w) {
		w.stop()
	}
	if r.Err != nil {
		return "", r.Err
	}
	return "", nil
}

func (p *Pool) explain(kill Kill) *reason.Error {
	const advice = "Look for a comprehension or a recursion that grows with the input"
	switch kill {
	case KillTimeout:
		return reason.Errorf(reason.LimitExceeded, "evaluating the module took longer than the limit of %s. %s, or raise --eval-timeout", p.Timeout, advice)
	case KillMemory:
		return reason.Errorf(reason.LimitExceeded, "evaluating the module took more memory than the limit of %d MiB. %s, or raise --eval-memory", p.Memory>>20, advice)
	case KillOutput:
		return reason.Errorf(reason.LimitExceeded, "the module's output is over the limit of %d MiB, and far more than the 4 MiB that Crossplane can receive. %s", maxReplyBytes>>20, advice)
	default:
		return reason.Errorf(reason.LimitExceeded,
			"the process that evaluated the module was ended, most likely for want of memory. Give the function's pod more memory than --eval-memory (%d MiB)", p.Memory>>20)
	}
}

// takeIdle prefers a worker that has the module built, and then the one used last, so that the others
// can be stopped.
func (p *Pool) takeIdle(digest string) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	at := len(p.idle) - 1
	for i, w := range p.idle {
		if slices.Contains(w.built, digest) {
			at = i
		}
	}
	w := p.idle[at]
	p.idle = slices.Delete(p.idle, at, at+1)
	return w
}

func (p *Pool) putIdle(w *process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) >= p.Size {
		return false
	}
	w.idleSince = time.Now()
	p.idle = append(p.idle, w)
	return true
}

func (p *Pool) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		idle := time.Since(p.idle[0].idleSince)
		if idle < idleFor || (len(p.idle) == 1 && idle < lastIdleFor) {
			break
		}
		p.idle[0].stop()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	if !p.closed {
		p.reaper.Reset(idleFor / 3)
	}
}
