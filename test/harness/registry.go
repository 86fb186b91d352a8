package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// FreeAddress returns a port on loopback that nothing listens at.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// AwaitListening waits until something accepts connections at an address.
func AwaitListening(t testing.TB, address string) {
	t.Helper()
	Eventually(t, 30*time.Second, func() string {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return "nothing listens: " + err.Error()
		}
		_ = conn.Close()
		return ""
	})
}

// A Registry is a running docker-registry that asks for no credentials.
type Registry struct {
	Address string
	cmd     *exec.Cmd
}

// StartRegistry starts a registry, which is stopped when the test ends.
func StartRegistry(t testing.TB) *Registry {
	t.Helper()
	dir, address := t.TempDir(), FreeAddress(t)
	config := filepath.Join(dir, "config.yml")
	text := fmt.Sprintf("{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q}}", dir, address)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r := &Registry{Address: address, cmd: exec.Command("docker-registry", "serve", config)}
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Stop)
	AwaitListening(t, address)
	return r
}

// Stop ends the registry.
func (r *Registry) Stop() {
	_ = r.cmd.Process.Kill() // It may have been stopped before.
	_ = r.cmd.Wait()
}

// Publish runs cue mod publish for the module in dir.
func (r *Registry) Publish(t testing.TB, dir, version string) {
	t.Helper()
	Run(t, dir, "env", "CUE_REGISTRY="+r.Address, "CUE_CACHE_DIR="+t.TempDir(), "cue", "mod", "publish", version)
}
