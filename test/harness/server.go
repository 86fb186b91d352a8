package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Options say how to start a server.
type Options struct {
	// Args follow, and so override, --insecure, a free port on loopback, and no metrics.
	Args []string
	// Env is added to the test's own, after a PEQUOD_CACHE_DIR that is new and empty.
	Env []string
}

// A Server is a running function-cuegraph serve.
type Server struct {
	Address, MetricsAddress string
	// Conn and Client have no TLS.
	Conn   *grpc.ClientConn
	Client fnv1.FunctionRunnerServiceClient

	cmd    *exec.Cmd
	log    Buffer
	exited chan struct{}
}

// Start starts a server, which is stopped when the test ends.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	cmd := exec.Command(Binary(t), slices.Concat([]string{"--insecure", "--address=127.0.0.1:0", "--metrics-address="}, o.Args)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"PEQUOD_CACHE_DIR=" + t.TempDir()}, o.Env)
	return StartCommand(t, cmd)
}

// StartCommand is Start for a command that the caller has put together.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	s := &Server{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Stop reports the status.
		close(s.exited)
	}()
	t.Cleanup(s.Kill)

	Eventually(t, 30*time.Second, func() string {
		for line := range strings.Lines(s.Log()) {
			var entry struct{ Msg, Address, Metrics string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "serving" {
				s.Address, s.MetricsAddress = entry.Address, entry.Metrics
				return ""
			}
		}
		select {
		case <-s.exited:
			t.Fatalf("the server has ended:\n%s", s.Log())
		default:
		}
		return "the server has not started:\n" + s.Log()
	})

	var err error
	if s.Conn, err = grpc.NewClient(s.Address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Conn.Close() })
	s.Client = fnv1.NewFunctionRunnerServiceClient(s.Conn)
	return s
}

// Log returns all that the server has written.
func (s *Server) Log() string { return s.log.String() }

// PID returns the server's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Stop sends SIGTERM, waits, and returns the exit status.
func (s *Server) Stop() int {
	if s.cmd.Process.Signal(syscall.SIGTERM) != nil {
		s.Kill()
	}
	<-s.exited
	return s.cmd.ProcessState.ExitCode()
}

// Kill ends the server at once.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // It may have ended already.
	<-s.exited
}

// Eventually repeats check until it returns no complaint. It fails the test with the last one.
func Eventually(t testing.TB, within time.Duration, check func() (complaint string)) {
	t.Helper()
	pause := 5 * time.Millisecond
	for deadline := time.Now().Add(within); ; pause = min(2*pause, 250*time.Millisecond) {
		complaint := check()
		if complaint == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %s", within, complaint)
		}
		time.Sleep(pause)
	}
}

// A Buffer collects a program's output, and can be read meanwhile.
type Buffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
