package harness

import (
	"os/exec"
	"testing"
)

// Restart starts a stopped registry again, at the same address and with what it held.
func (r *Registry) Restart(t testing.TB) {
	t.Helper()
	r.cmd = exec.Command(r.cmd.Path, r.cmd.Args[1:]...)
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	AwaitListening(t, r.Address)
}
