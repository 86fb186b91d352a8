package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/metrics"
	"time"
)

// Both ends watch a worker's memory. Its own watch works on every system, and sees a huge allocation
// before the pages are touched. But it stands still while the collector waits for one long copy to end,
// so on Linux the parent watches too.

var errOverMemory = errors.New("the worker is over its memory limit")

// guardMemory returns a context that ends with errOverMemory if the worker takes more than limit.
func (p *process) guardMemory(ctx context.Context, limit int64) (guarded context.Context, stop func()) {
	const interval = 10 * time.Millisecond
	guarded, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(interval, func() {
		for ; guarded.Err() == nil; time.Sleep(interval) {
			if p.privateBytes() > limit {
				cancel(errOverMemory)
			}
		}
	})
	return guarded, func() {
		timer.Stop()
		cancel(nil)
	}
}

// privateBytes is the worker's resident memory, less the pages of its program. It is zero without /proc.
func (p *process) privateBytes() int64 {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid))
	var size, resident, shared int64
	_, _ = fmt.Sscan(string(data), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}

// watchMemory ends the process if it takes more than its limit before stop is called.
func (c *child) watchMemory() (stop func()) {
	const interval = 5 * time.Millisecond
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				if readMetric("/memory/classes/total:bytes") > c.limit+readMetric("/memory/classes/heap/released:bytes") {
					os.Exit(exitMemory)
				}
			}
		}
	}()
	return func() { close(done) }
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
