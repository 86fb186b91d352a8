//go:build bench && linux

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/proto"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const rounds = 11

type variation func(*fnv1.RunFunctionRequest) *fnv1.RunFunctionRequest

var cases = []struct {
	name string
	text bool
	live bool
	vary variation
}{
	{name: "unchanged", vary: unchanged},
	{name: "changed, struct", vary: changed},
	{name: "changed, YAML text", text: true, vary: changed},
	{name: "changed live value", live: true, vary: changedStatus},
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// call checks the response, so that no failure passes for speed.
func call(t *testing.T, s *harness.Server, req *fnv1.RunFunctionRequest) (harness.Response, time.Duration) {
	start := time.Now()
	raw, err := s.Client.RunFunction(t.Context(), req)
	took := time.Since(start)
	rsp := harness.Response{RunFunctionResponse: raw}
	if err != nil || rsp.Condition("GraphReady").GetReason() != "Ready" || len(rsp.GetDesired().GetResources()) != len(req.GetObserved().GetResources()) {
		t.Errorf("error %v, conditions %v", err, rsp.GetConditions())
	}
	return rsp, took
}

// meanTime makes calls one after another. Within a round the mean counts, so garbage collection does too.
func meanTime(t *testing.T, s *harness.Server, req *fnv1.RunFunctionRequest, vary variation, calls int) time.Duration {
	var total time.Duration
	for range calls {
		_, took := call(t, s, vary(req))
		total += took
	}
	return total / time.Duration(calls)
}

func TestRatio(t *testing.T) {
	fmt.Println("| Nodes | Case | Floor | function-cuegraph | Ratio |")
	for _, nodes := range []int{2, 20, 200} {
		for _, c := range cases {
			req := shape{nodes: nodes, text: c.text, live: c.live}.request(t)
			ours := harness.Start(t, harness.Options{})
			rsp, _ := call(t, ours, req)
			floor := startFloor(t, rsp.RunFunctionResponse)
			if nodes == 20 && c.name == "unchanged" {
				for _, id := range []string{"n0", "n1", "n2"} {
					t.Logf("%s: %d bytes sent, %d observed", id, proto.Size(rsp.GetDesired().GetResources()[id]), proto.Size(req.GetObserved().GetResources()[id]))
				}
			}

			calls := min(200, 1600/nodes)
			var floorTimes, ourTimes []time.Duration
			var ratios []float64
			for round := range rounds + 1 {
				f, o := meanTime(t, floor, req, c.vary, calls), meanTime(t, ours, req, c.vary, calls)
				if round > 0 { // The first warms both up.
					floorTimes, ourTimes, ratios = append(floorTimes, f), append(ourTimes, o), append(ratios, float64(o)/float64(f))
				}
			}
			fmt.Printf("| %d | %s | %s | %s | %.2f |\n", nodes, c.name, ms(median(floorTimes)), ms(median(ourTimes)), median(ratios))
			ours.Kill()
			floor.Kill()
		}
	}
}

// inParallel shares calls among clients.
func inParallel(clients, calls int, do func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range clients {
		wg.Go(func() {
			for i := int(next.Add(1)); i <= calls; i = int(next.Add(1)) {
				do(i)
			}
		})
	}
	wg.Wait()
}

func TestThroughput(t *testing.T) {
	const clients, calls = 8, 2000
	perSecond := func(s *harness.Server, req *fnv1.RunFunctionRequest, vary variation) float64 {
		start := time.Now()
		inParallel(clients, calls, func(int) { call(t, s, vary(req)) })
		return calls / time.Since(start).Seconds()
	}
	fmt.Println("| 20 nodes, 8 clients | Floor | function-cuegraph | Memory |")
	for _, c := range cases {
		req, ours := shape{nodes: 20, text: c.text, live: c.live}.request(t), harness.Start(t, harness.Options{})
		rsp, _ := call(t, ours, req)
		floor := startFloor(t, rsp.RunFunctionResponse)
		fmt.Printf("| %s | %.0f/s | %.0f/s | %s |\n", c.name, perSecond(floor, req, c.vary), perSecond(ours, req, c.vary), memoryOf(ours))
		ours.Kill()
		floor.Kill()
	}
}

func TestScaling(t *testing.T) {
	fmt.Println("| Changed XR | 200 nodes | 2,000 nodes | Ratio |")
	for _, c := range [][2]string{{"chain", `if i > 0 {dependsOn: ["n\(i-1)"]}`}, {"flat", "dependsOn: []"}} {
		s := harness.Start(t, harness.Options{Args: []string{"--max-recv-message-size=8"}})
		small, large := shape{nodes: 200, dependsOn: c[1]}.request(t), shape{nodes: 2000, dependsOn: c[1]}.request(t)
		call(t, s, small)
		call(t, s, large)
		var smallTimes, largeTimes []time.Duration
		var ratios []float64
		for range rounds {
			a, b := meanTime(t, s, small, changed, 10), meanTime(t, s, large, changed, 1)
			smallTimes, largeTimes, ratios = append(smallTimes, a), append(largeTimes, b), append(ratios, float64(b)/float64(a))
		}
		fmt.Printf("| %s | %s | %s | %.1f |\n", c[0], ms(median(smallTimes)), ms(median(largeTimes)), median(ratios))
		s.Kill()
	}
}
