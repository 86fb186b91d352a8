//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// highestResident is the most MiB that a process has ever had resident, which sampling could miss.
func highestResident(pid int) int {
	status := harness.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return harness.Must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))) >> 10
}

func TestBurstOfLargeRequests(t *testing.T) { burst(t, 100, 1750) }

func TestBurstOfManyXRs(t *testing.T) { burst(t, 2000, 20) }

// burst has all XRs call at once, over one connection, at a server that has had no call yet.
func burst(t *testing.T, xrs, nodes int) {
	s, req := harness.Start(t, harness.Options{}), shape{nodes: nodes}.request(t)
	peak, start := watchPeak(s), time.Now()
	inParallel(xrs, xrs, func(i int) { call(t, s, forXR(req, fmt.Sprint("xr-", i), 0)) })
	took, server, size := time.Since(start), highestResident(s.PID()), proto.Size(req)
	fmt.Println("| XRs | Nodes | Each request | All answered in | The server's peak | With its workers | The server's peak, in all requests' bytes |")
	fmt.Printf("| %d | %d | %d kB | %.1f s | %d MiB | %d MiB | %.2f |\n",
		xrs, nodes, size/1000, took.Seconds(), server, peak().total, float64(server<<20)/float64(xrs*size))
}
