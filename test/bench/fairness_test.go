//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// laborious adds work that grows with input.work, and takes little memory.
const laborious = `
#Input: work: int | *0
_hundred: list.Range(0, 100, 1)
graph: status: none: len([for a in list.Range(0, input.work, 1) for b in _hundred for c in _hundred if a < 0 {}])`

func laboriousRequest(t *testing.T, s shape) *fnv1.RunFunctionRequest {
	req := s.request(t)
	req.Input = harness.Request(t, harness.Inline(strings.Replace(s.module(), "#Input: {", "#Input: {work: _, ", 1)+laborious), xr).GetInput()
	return req
}

// forXR returns req for an XR of that name, which gives a laborious module that much work.
func forXR(req *fnv1.RunFunctionRequest, name string, work int) *fnv1.RunFunctionRequest {
	req = changed(req)
	fields := req.GetObserved().GetComposite().GetResource().GetFields()
	fields["metadata"].GetStructValue().Fields["name"] = structpb.NewStringValue(name)
	spec := fields["spec"].GetStructValue().GetFields()
	spec["name"] = structpb.NewStringValue("shop") // The observed objects are named after it.
	if work > 0 {
		spec["work"] = structpb.NewNumberValue(float64(work))
	}
	return req
}

// timesOver calls for a period, one call after another, and returns the sorted times.
func timesOver(t *testing.T, s *harness.Server, period time.Duration, next func(i int) *fnv1.RunFunctionRequest) (times []time.Duration) {
	const mostCalls = 100000
	for end := time.Now().Add(period); time.Now().Before(end) && len(times) < mostCalls; {
		_, took := call(t, s, next(len(times)))
		times = append(times, took)
	}
	slices.Sort(times)
	return times
}

func spread(times []time.Duration) string {
	return fmt.Sprintf("%s | %s | %s", ms(median(times)), ms(times[len(times)*99/100]), ms(times[len(times)-1]))
}

// keepCalling has a client for each request send it, changed, again and again. stop returns how many
// responses there were.
func keepCalling(t *testing.T, s *harness.Server, requests []*fnv1.RunFunctionRequest, check func(harness.Response) bool) (stop func() int64) {
	const mostCalls = 1000
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	var clients sync.WaitGroup
	var answered atomic.Int64
	for _, req := range requests {
		clients.Go(func() {
			for range mostCalls {
				rsp, err := s.Client.RunFunction(ctx, changed(req))
				if ctx.Err() != nil {
					return
				}
				if answered.Add(1); err != nil || !check(harness.Response{RunFunctionResponse: rsp}) {
					t.Errorf("error %v, results %v", err, rsp.GetResults())
				}
			}
		})
	}
	return func() int64 {
		cancel()
		clients.Wait()
		return answered.Load()
	}
}

func TestFairnessBesideSlowModules(t *testing.T) {
	const aim, xrs = 2 * time.Second, 6
	// Another server finds how much work takes that long here, so that this one has not met the modules.
	trial, slow := harness.Start(t, harness.Options{}), laboriousRequest(t, shape{nodes: 2})
	call(t, trial, slow)
	work, slowCall := 5, time.Duration(0)
	for range 3 {
		_, took := call(t, trial, forXR(slow, "slow", work))
		work = max(1, int(float64(work)*float64(aim)/float64(took)))
	}
	_, slowCall = call(t, trial, forXR(slow, "slow", work))
	trial.Kill()

	// The longer timeout keeps the slow modules legal on a busy machine.
	s, fast := harness.Start(t, harness.Options{Args: []string{"--eval-timeout=1m"}}), shape{nodes: 20}.request(t)
	next := func(int) *fnv1.RunFunctionRequest { return changed(fast) }
	alone := timesOver(t, s, 2*time.Second, next)
	var requests []*fnv1.RunFunctionRequest
	for i := range 2 * xrs {
		requests = append(requests, forXR(laboriousRequest(t, shape{nodes: 2, salt: i % 2}), fmt.Sprint("slow-", i), work))
	}
	stop := keepCalling(t, s, requests, func(rsp harness.Response) bool { return rsp.Condition("GraphReady").GetReason() == "Ready" })
	beside := timesOver(t, s, 15*time.Second, next)
	fmt.Printf("one slow call alone takes %s; %d were answered\n", ms(slowCall), stop())
	fmt.Println("| The fast module | Median | 99th percentile | Longest | Median, in slow calls |")
	fmt.Printf("| Alone | %s | |\n", spread(alone))
	fmt.Printf("| Beside the slow ones | %s | %.3f |\n", spread(beside), float64(median(beside))/float64(slowCall))
}

func TestFairnessBesideBadXRs(t *testing.T) {
	const badXRs, goodXRs, endless = 3, 20, 100000
	s, req := harness.Start(t, harness.Options{}), laboriousRequest(t, shape{nodes: 20})
	next := func(i int) *fnv1.RunFunctionRequest { return forXR(req, fmt.Sprint("good-", i%goodXRs), 0) }
	before := timesOver(t, s, 4*time.Second, next)

	var bad []*fnv1.RunFunctionRequest
	for i := range badXRs {
		bad = append(bad, forXR(req, fmt.Sprint("bad-", i), endless))
	}
	stop := keepCalling(t, s, bad, func(rsp harness.Response) bool { return strings.Contains(rsp.Fatal(), "--eval-") })
	first, later := timesOver(t, s, 10*time.Second, next), timesOver(t, s, 30*time.Second, next)
	refused := stop()
	if refused < badXRs {
		t.Errorf("only %d calls have passed a limit", refused)
	}
	usual := slices.Sorted(slices.Values(slices.Concat(before, timesOver(t, s, 4*time.Second, next))))

	fmt.Printf("%d calls passed a limit, beside %d of the other XRs\n", refused, len(first)+len(later))
	fmt.Println("| The other XRs | Median | 99th percentile | Longest | Ratio of the medians |")
	fmt.Printf("| Alone, before and after | %s | |\n", spread(usual))
	fmt.Printf("| In the first 10 s | %s | %.2f |\n", spread(first), float64(median(first))/float64(median(usual)))
	fmt.Printf("| In the next 30 s | %s | %.2f |\n", spread(later), float64(median(later))/float64(median(usual)))
}

func TestFairnessWithKilledWorkers(t *testing.T) {
	const clients, kills, callsBetween = 4, 10, 50
	s, req := harness.Start(t, harness.Options{}), shape{nodes: 20}.request(t)
	var requests []*fnv1.RunFunctionRequest
	for i := range clients {
		requests = append(requests, forXR(req, fmt.Sprint("xr-", i), 0))
	}
	var calls, failed atomic.Int64
	stop := keepCalling(t, s, requests, func(rsp harness.Response) bool {
		if calls.Add(1); rsp.Fatal() != "" {
			failed.Add(1)
		}
		return rsp.Fatal() == "" || strings.Contains(rsp.Fatal(), "ended twice")
	})
	defer stop()
	awaitCalls := func() {
		want := calls.Load() + callsBetween
		harness.Eventually(t, time.Minute, func() string {
			if calls.Load() < want {
				return "the calls have stopped"
			}
			return ""
		})
	}

	killed := int64(0)
	for range kills {
		awaitCalls()
		for _, pid := range s.Workers() {
			if syscall.Kill(pid, syscall.SIGKILL) == nil {
				killed++
			}
		}
	}
	if awaitCalls(); killed == 0 || failed.Load() > killed {
		t.Errorf("%d calls failed for %d workers", failed.Load(), killed)
	}
	fmt.Println("| Workers killed | Calls | Failed |")
	fmt.Printf("| %d | %d | %d |\n", killed, calls.Load(), failed.Load())
}
