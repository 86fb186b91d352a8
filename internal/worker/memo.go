package worker

import (
	"crypto/sha256"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// retryKilledAfter is how long an evaluation that hit a limit is not tried again. It is tried again at
// all since a busy machine can be the cause.
const retryKilledAfter = time.Minute

type memoKey [sha256.Size]byte

// A memory is one remembered outcome.
type memory struct {
	info   *render.Info
	output *render.Output
	err    error
	bytes  int64
	// expires is zero for an outcome that follows from its key alone.
	expires time.Time
}

// A memo remembers outcomes within a bound on their size, and drops the least recently used first.
type memo struct {
	mu      sync.Mutex
	room    int64
	entries *simplelru.LRU[memoKey, memory]
}

func newMemo(bytes int64) *memo {
	m := &memo{room: bytes}
	m.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ memoKey, dropped memory) { m.room += dropped.bytes })
	return m
}

func (m *memo) get(key memoKey) (memory, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, ok := m.entries.Get(key)
	return found, ok && (found.expires.IsZero() || time.Now().Before(found.expires))
}

// put remembers an outcome, unless it is an error that says nothing of the module, such as a full queue.
func (m *memo) put(key memoKey, outcome memory) {
	const overhead = 512
	outcome.bytes += overhead
	if outcome.err != nil {
		if errors.As(outcome.err, &killError{}) {
			outcome.expires = time.Now().Add(retryKilledAfter)
		} else if reason.Of(outcome.err) != reason.ModuleInvalid {
			return
		}
		outcome.bytes += int64(len(outcome.err.Error()))
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries.Remove(key)
	m.entries.Add(key, outcome)
	for m.room -= outcome.bytes; m.room < 0; {
		m.entries.RemoveOldest()
	}
}
