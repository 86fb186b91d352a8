package worker

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// unseenTask takes memory that the worker's own watch cannot see, as when that watch stands still.
var unseenTask = Define("test-unseen", func(_ *render.Program, size int) (bool, error) {
	pages, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
	time.Sleep(20 * time.Second)
	return true, err
})

func TestTheParentEnforcesTheMemoryLimit(t *testing.T) {
	p := newPool(t, Options{Timeout: time.Minute, Memory: 128 << 20})
	if _, err := unseenTask.Run(t.Context(), p, nil, 160<<20); err == nil || !strings.Contains(err.Error(), "more memory than the limit") {
		t.Errorf("got %v", err)
	}
}
