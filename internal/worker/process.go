package worker

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

// maxPrograms is how many built modules a worker keeps.
const maxPrograms = 64

// A process is the parent's end of a worker. One goroutine uses it at a time.
type process struct {
	cmd      *exec.Cmd
	buffered *bufio.Writer
	encoder  *gob.Encoder
	decoder  *gob.Decoder
	stderr   head
	// built has the digests of its modules, the least recently used first.
	built     []string
	idleSince time.Time
}

func startProcess(memory int64) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(path)}
	p.cmd.Args = []string{os.Args[0], "worker"}
	// A second thread lets the memory watch and the collector run beside the evaluation.
	p.cmd.Env = []string{fmt.Sprintf("%s=%d", memoryVariable, memory), "GOMAXPROCS=2"}
	p.cmd.Stderr = &p.stderr
	isolate(p.cmd)
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.buffered = bufio.NewWriterSize(stdin, 64<<10)
	p.encoder, p.decoder = gob.NewEncoder(p.buffered), gob.NewDecoder(bufio.NewReaderSize(stdout, 64<<10))
	return p, p.cmd.Start()
}

// exchange sends a job and reads its reply. An error means that the worker is gone.
func (p *process) exchange(j job) (reply, error) {
	req := request{Task: j.task, Digest: j.digest()}
	if at := slices.Index(p.built, req.Digest); at >= 0 {
		p.built = append(slices.Delete(p.built, at, at+1), req.Digest)
	} else if req.Module = j.module; j.module != nil && len(p.built) == maxPrograms {
		req.Forget, p.built = p.built[0], p.built[1:]
	}

	var r reply
	for _, step := range []func() error{
		func() error { return p.encoder.Encode(req) },
		func() error { return p.encoder.Encode(j.argument) },
		p.buffered.Flush,
		func() error { return p.decoder.Decode(&r) },
	} {
		if err := step(); err != nil {
			return r, err
		}
	}
	if r.Built {
		p.built = append(p.built, req.Digest)
	}
	if r.Err == nil {
		return r, p.decoder.Decode(j.result)
	}
	return r, nil //nolint:nilerr // The job has failed, and the worker has not.
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // It may have ended by itself.

// stop ends the worker and returns its exit status, which is -1 if a signal ended it.
func (p *process) stop() int {
	p.kill()
	_ = p.cmd.Wait() // The status tells all that the error would.
	return p.cmd.ProcessState.ExitCode()
}

// ranOutOfMemory reports whether Go's runtime ended a stopped worker for want of stack or heap.
func (p *process) ranOutOfMemory() bool {
	return bytes.Contains(p.stderr, []byte("stack overflow")) || bytes.Contains(p.stderr, []byte("out of memory"))
}

// A head keeps the start of a worker's standard error. It is never logged, as it could quote a secret.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const most = 1024
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}

// executable finds this very program. On Linux it does so even after an upgrade has replaced its file,
// so that both ends of the pipe are always one version.
func executable() (string, error) {
	const self = "/proc/self/exe"
	if _, err := os.Stat(self); err == nil {
		return self, nil
	}
	return os.Executable()
}
