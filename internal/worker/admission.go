package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

const (
	// maxQueued bounds the jobs that wait, and maxQueuedPerModule one module's share of them.
	maxQueued          = 1024
	maxQueuedPerModule = 256
	// suspectFor is how long a module that has hit a limit is kept apart from the others.
	suspectFor = 5 * time.Minute
	// maxRecords is how many modules' records are kept.
	maxRecords = 4096
)

// An admission decides whose job runs next. It sees to it that bad modules cannot take every worker:
//   - A module that has not finished an evaluation yet gets one worker.
//   - Any other gets all but two.
//   - Those that have hit a limit lately share a quarter of the workers, one each.
type admission struct {
	size int

	mu              sync.Mutex
	running, queued map[string]int
	total, suspects int
	queue           []*ticket
	records         *simplelru.LRU[string, record]
}

// A record is how a module has behaved.
type record struct {
	proven       bool
	suspectUntil time.Time
}

// A ticket is one job's place in the queue, and then its right to a worker.
type ticket struct {
	digest   string
	suspect  bool
	admitted chan struct{}
}

func newAdmission(size int) *admission {
	records, _ := simplelru.NewLRU[string, record](maxRecords, nil) // It only refuses a size below one.
	return &admission{size: size, running: map[string]int{}, queued: map[string]int{}, records: records}
}

// enter waits for a job's turn. The caller must leave with the ticket.
func (a *admission) enter(ctx context.Context, digest string) (*ticket, error) {
	t := &ticket{digest: digest, admitted: make(chan struct{})}
	a.mu.Lock()
	if a.queued[digest] == 0 && a.admit(t) {
		a.mu.Unlock()
		return t, nil
	}
	if len(a.queue) >= maxQueued || a.queued[digest] >= maxQueuedPerModule {
		a.mu.Unlock()
		return nil, reason.Errorf(reason.LimitExceeded,
			"too many evaluations are waiting: the limit is %d for one module and %d in all. Crossplane will try again; if this lasts, make the module faster, or give the function more CPUs or replicas",
			maxQueuedPerModule, maxQueued)
	}
	a.queue = append(a.queue, t)
	a.queued[digest]++
	a.mu.Unlock()

	select {
	case <-t.admitted:
		return t, nil
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := slices.Index(a.queue, t); at >= 0 {
		a.queue = slices.Delete(a.queue, at, at+1)
		decrement(a.queued, digest)
	} else {
		a.release(t)
	}
	return nil, errAbandoned
}

// An outcome is what a job has shown of its module.
type outcome int

const (
	inconclusive outcome = iota
	evaluated
	overLimit
)

func (a *admission) leave(t *ticket, o outcome) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, _ := a.records.Get(t.digest)
	r.proven = r.proven || o == evaluated
	if o == overLimit {
		r.suspectUntil = time.Now().Add(suspectFor)
	}
	a.records.Add(t.digest, r)
	a.release(t)
}

func (a *admission) release(t *ticket) {
	decrement(a.running, t.digest)
	a.total--
	if t.suspect {
		a.suspects--
	}
	a.queue = slices.DeleteFunc(a.queue, func(waiting *ticket) bool {
		if !a.admit(waiting) {
			return false
		}
		decrement(a.queued, waiting.digest)
		close(waiting.admitted)
		return true
	})
}

// admit gives t a worker, if it may have one now.
func (a *admission) admit(t *ticket) bool {
	if a.total >= a.size {
		return false
	}
	r, _ := a.records.Peek(t.digest)
	t.suspect = time.Now().Before(r.suspectUntil)
	share := 1
	if r.proven && !t.suspect {
		share = max(1, a.size-2)
	}
	if a.running[t.digest] >= share || (t.suspect && a.suspects >= max(1, a.size/4)) {
		return false
	}
	a.running[t.digest]++
	a.total++
	if t.suspect {
		a.suspects++
	}
	return true
}

func decrement(counts map[string]int, key string) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}
