package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

// retryKilledAfter is how long an evaluation that hit a limit is not tried again. It is tried again at
// all since a busy machine can be the cause.
const retryKilledAfter = time.Minute

type memoKey [sha256.Size]byte

// A memory is one remembered outcome.
type memory[T any] struct {
	value T
	err   error
	bytes int64
	// expires is zero for an outcome that follows from its key alone.
	expires time.Time
}

// A memo remembers outcomes within a bound on their size, and drops the least recently used first.
type memo[T any] struct {
	mu      sync.Mutex
	room    int64
	entries *simplelru.LRU[memoKey, memory[T]]
	sizeOf  func(T) int64
}

func newMemo[T any](bytes int64, sizeOf func(T) int64) *memo[T] {
	m := &memo[T]{room: bytes, sizeOf: sizeOf}
	m.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ memoKey, dropped memory[T]) { m.room += dropped.bytes })
	return m
}

func (m *memo[T]) get(key memoKey) (memory[T], bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, ok := m.entries.Get(key)
	return found, ok && (found.expires.IsZero() || time.Now().Before(found.expires))
}

// put remembers an outcome, unless it is an error that says nothing of the module, such as a full queue.
func (m *memo[T]) put(key memoKey, value T, err error) {
	const overhead = 512
	outcome := memory[T]{value: value, err: err, bytes: overhead + m.sizeOf(value)}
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

// compute runs a job whose outcome was not remembered, and remembers it. One that has waited for its
// turn may find that an equal job has run meanwhile, and perhaps was killed.
func (m *memo[T]) compute(ctx context.Context, p *Pool, key memoKey, j job) (T, error) {
	var result box[T]
	j.result = &result
	err := p.inTurn(ctx, j, func(run func() error) error {
		if found, ok := m.get(key); ok {
			result.Value = found.value
			return found.err
		}
		err := run()
		m.put(key, result.Value, err)
		return err
	})
	return result.Value, err
}
