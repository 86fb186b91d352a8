package worker

import (
	"bufio"
	"encoding/gob"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// memoryVariable marks a process as a worker, and holds its memory limit in bytes.
const memoryVariable = "FUNCTION_CUEGRAPH_WORKER_MEMORY"

// Exit statuses by which a worker says why it gave up. Go itself exits with 2.
const (
	exitMemory    = 3
	exitReplySize = 4
)

const (
	// maxReplyBytes keeps a module from using up the server's memory with its output.
	maxReplyBytes = 16 << 20
	// maxJobs and leakAllowance recycle a worker, since CUE never frees a field name that it has seen.
	maxJobs       = 20480
	leakAllowance = 16 << 20
	// An evaluation makes far more garbage than stays alive, so collecting rarely is faster. As built
	// modules fill the heap, the percentage drops to keep the garbage near garbageBytes.
	minGCPercent, maxGCPercent = 100, 400
	garbageBytes               = 20 << 20
)

// ServeIfWorker turns the process into a worker and never returns, if a Pool has started it. Call it
// first in main, and in the TestMain of a package whose tests use a Pool.
func ServeIfWorker() {
	limit, err := strconv.ParseUint(os.Getenv(memoryVariable), 10, 63)
	if err != nil {
		return
	}
	debug.SetGCPercent(maxGCPercent)
	debug.SetMemoryLimit(int64(limit / 4 * 3)) // So that garbage alone never reaches the limit.
	c := &child{limit: limit, programs: map[string]*render.Evaluator{}}
	c.serve(os.Stdin, os.Stdout)
	os.Exit(0)
}

type child struct {
	limit    uint64
	programs map[string]*render.Evaluator
	jobs     int
	// baseline is the live heap that the built modules account for. It is zero until it is measured.
	baseline uint64
}

// A call is a request with its task, ready to run.
type call struct {
	request
	run func(*render.Evaluator) (any, error)
}

// serve returns when in ends, even in the middle of an evaluation: the parent is gone.
func (c *child) serve(in io.Reader, out io.Writer) {
	calls := make(chan call)
	go c.answer(calls, out)
	for decoder := gob.NewDecoder(in); ; {
		var next call
		err := decoder.Decode(&next.request)
		if err == nil {
			next.run, err = handlers[next.Task](decoder)
		}
		if err != nil {
			return
		}
		calls <- next
	}
}

func (c *child) answer(calls <-chan call, out io.Writer) {
	const restAfter = 5 * time.Second
	buffered := bufio.NewWriterSize(out, 64<<10)
	encoder := gob.NewEncoder(boundedWriter{buffered})
	rest := time.AfterFunc(restAfter, debug.FreeOSMemory)
	for next := range calls {
		rest.Stop()
		stopWatching := c.watchMemory()
		r, result := c.handle(next)
		err := encoder.Encode(r)
		if err == nil && r.Err == nil {
			err = encoder.Encode(result)
		}
		stopWatching()
		if err != nil || buffered.Flush() != nil {
			os.Exit(1)
		}
		rest.Reset(restAfter)
	}
}

func (c *child) handle(next call) (r reply, result any) {
	defer func() {
		// The panic's value is dropped, since it could quote a secret.
		if recover() != nil {
			r = reply{Spent: true, Err: reason.Errorf(reason.ModuleInvalid,
				"evaluating the module crashed. Try it with the cue command, simplify what it last gained, and report this with the module")}
		}
	}()

	delete(c.programs, next.Forget)
	program := c.programs[next.Digest]
	var err error
	if next.Module != nil {
		if program, err = render.NewEvaluator(next.Module); err == nil {
			c.programs[next.Digest], r.Built, c.baseline = program, true, 0
			paceCollector()
		}
	}
	if err == nil {
		result, err = next.run(program)
	}
	if err != nil {
		r.Err = &reason.Error{Reason: reason.Of(err), Message: err.Error()}
	}
	r.Spent = c.spent()
	return r, result
}

func (c *child) spent() bool {
	const checkEvery = 256
	c.jobs++
	crowded := func(live uint64) bool { return len(c.programs) > 1 && live > c.limit/4 }
	if c.jobs%checkEvery != 0 && !crowded(readMetric("/gc/heap/live:bytes")) {
		return false
	}
	// A collection in the middle of an evaluation counts that evaluation as alive.
	runtime.GC()
	live := readMetric("/gc/heap/live:bytes")
	paceCollector()
	if c.baseline == 0 {
		c.baseline = live
	}
	return c.jobs >= maxJobs || crowded(live) || live > c.baseline+leakAllowance
}

func paceCollector() {
	live := max(readMetric("/gc/heap/live:bytes"), 1)
	debug.SetGCPercent(int(min(max(100*garbageBytes/live, minGCPercent), maxGCPercent)))
}

// A boundedWriter ends the process on a message that is too long. gob writes each in one call.
type boundedWriter struct{ io.Writer }

func (w boundedWriter) Write(p []byte) (int, error) {
	if len(p) > maxReplyBytes {
		os.Exit(exitReplySize)
	}
	return w.Writer.Write(p)
}
