//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// resident returns a process's resident MiB, and how many of those are pages of the program's file.
func resident(pid int) (all, file int) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // A worker may have just ended.
	var size int
	_, _ = fmt.Sscan(string(data), &size, &all, &file)
	return all * os.Getpagesize() >> 20, file * os.Getpagesize() >> 20
}

// In total, the program's file counts once, since all the processes share it. In sum, it counts for each.
type memory struct{ server, total, sum, workers int }

func memoryOf(s *harness.Server) memory {
	server, _ := resident(s.PID())
	m := memory{server: server, total: server, sum: server}
	for _, pid := range s.Workers() {
		all, file := resident(pid)
		m.total, m.sum, m.workers = m.total+all-file, m.sum+all, m.workers+1
	}
	return m
}

func (m memory) String() string {
	return fmt.Sprintf("%d MiB (server %d, workers: %d, sum of RSS %d)", m.total, m.server, m.workers, m.sum)
}

// watchPeak samples memory until it is called for the highest figures.
func watchPeak(s *harness.Server) func() memory {
	stop, result := make(chan struct{}), make(chan memory)
	go func() {
		var peak memory
		for {
			select {
			case <-stop:
				result <- peak
				return
			case <-time.After(100 * time.Millisecond):
				m := memoryOf(s)
				peak = memory{max(peak.server, m.server), max(peak.total, m.total), max(peak.sum, m.sum), max(peak.workers, m.workers)}
			}
		}
	}()
	return func() memory {
		close(stop)
		return <-result
	}
}

func TestMemory(t *testing.T) {
	const modules, batches, perBatch, clients = 50, 10, 10000, 8
	s := harness.Start(t, harness.Options{})
	fmt.Println("at start:", memoryOf(s))
	var requests []*fnv1.RunFunctionRequest
	for i := range modules {
		requests = append(requests, shape{nodes: 2 + i%10, text: i%2 == 1, salt: i}.request(t))
	}
	for batch := 1; batch <= batches && !t.Failed(); batch++ {
		peak := watchPeak(s)
		inParallel(clients, perBatch, func(i int) { call(t, s, changed(requests[i%modules])) })
		fmt.Printf("peak in the %d requests up to %d: %s\n", perBatch, batch*perBatch, peak())
	}
	time.Sleep(30 * time.Second)
	fmt.Println("after 30 s idle:", memoryOf(s))
}

// Both are sound until they have their input, and then cannot be remembered, since that is always new.
var badModules = []string{`import "list"
_r: list.Range(0, 100*len(input.revision), 1)
graph: nodes: [for a in _r for b in _r for c in _r for d in _r if a < 0 {}]`, `import "strings"
_s: strings.Repeat(strings.Repeat(input.revision, 20000), 100000)
graph: nodes: []`}

func TestIsolation(t *testing.T) {
	const clients, period, mostCalls = 8, 30 * time.Second, 100000
	s, healthy := harness.Start(t, harness.Options{}), shape{nodes: 20}.request(t)
	medianOver := func(d time.Duration) time.Duration {
		var times []time.Duration
		for end := time.Now().Add(d); time.Now().Before(end) && len(times) < mostCalls; {
			_, took := call(t, s, changed(healthy))
			times = append(times, took)
		}
		return median(times)
	}
	usual := medianOver(period / 6)

	ctx, cancel := context.WithTimeout(t.Context(), 2*period)
	var wg sync.WaitGroup
	var refused atomic.Int64
	for i := range clients {
		req := harness.Request(t, harness.Inline(badModules[i%2]), xr)
		wg.Go(func() {
			for calls := 0; calls < mostCalls && ctx.Err() == nil; calls++ {
				if rsp, err := s.Client.RunFunction(ctx, changed(req)); err == nil {
					if refused.Add(1); !strings.Contains(harness.Response{RunFunctionResponse: rsp}.Fatal(), "--eval-") {
						t.Errorf("a bad module gives %v", rsp)
					}
				}
			}
		})
	}
	peak := watchPeak(s)
	first, later := medianOver(period/3), medianOver(period*2/3)
	cancel()
	wg.Wait()
	fmt.Printf("usual %s; beside bad modules %s (%.2f times) in the first 10 s, then %s (%.2f times); %d bad calls refused; peak %s\n",
		ms(usual), ms(first), float64(first)/float64(usual), ms(later), float64(later)/float64(usual), refused.Load(), peak())
}
