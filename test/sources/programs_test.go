//go:build sources

// Package sources tests against real registries and Git servers on loopback: make test-sources.
package sources

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// run runs a program in dir, apart from the user's own configuration, and returns its output.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = dir, append(isolated(t.TempDir()), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// isolated is the environment of a user whose home is home.
func isolated(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "CUE_REGISTRY=none",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@t.example", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@t.example",
	}
}

// A daemon is a server program that runs until it is stopped or the test ends.
type daemon struct {
	address string
	logFile string
	stop    func()
}

func startDaemon(t *testing.T, address, name string, args ...string) daemon {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; make test-sources installs it", err)
	}
	log := harness.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	d := daemon{address, log.Name(), sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })}
	t.Cleanup(d.stop)
	for range 1000 {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return d
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatalf("%s did not start:\n%s", name, harness.ReadFile(t, d.logFile))
	return d
}
