//go:build e2e && faults

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
	"github.com/functioncuegraph/function-cuegraph/test/modgen"
)

var (
	faultCount = flag.Int("faults", 2000, "how many faults to inject")
	xrCount    = flag.Int("xrs", 40, "how many XRs to inject them into")
	faultSeed  = flag.Uint64("seed", 0, "the seed of the faults, and of the first module")
)

// TestFaults is make faults. It injects faults into the XRs of generated modules, and judges every write
// to what they have composed.
func TestFaults(t *testing.T) {
	apply(t, harness.ProjectFile(t, "test/e2e/testdata/generated.yaml"))
	defineKind(t, group, "Part", "Namespaced")
	harness.Eventually(t, patience, func() string {
		if status, answer := send(t, http.MethodGet, "/apis/"+group+"/parts?watch=true&resourceVersion=0&timeoutSeconds=1", "", nil); status != http.StatusOK {
			return "the new kind cannot be watched: " + answer.Get("message").Text()
		}
		return ""
	})
	spy, registry := startSpy(t, os.Getenv("FUNCTION_ADDRESS")), harness.StartRegistry(t)
	newCampaign := func(t *testing.T, xrs int, prune string) *campaign {
		c := &campaign{T: t, spy: spy, registry: registry, dice: rand.New(rand.NewPCG(*faultSeed, 0)), seen: map[string]int{}}
		for i := range uint64(xrs) {
			m := modgen.New(*faultSeed + i)
			m.Prune = prune
			c.victims = append(c.victims, c.newVictim(m, *faultSeed+i))
		}
		return c
	}

	t.Run("prune Always is caught", func(t *testing.T) {
		c := newCampaign(t, 20, "Always")
		_ = c.settle() // Coming up deletes too, but it is a fault's deletion that must be caught.
		err := c.run(300)
		if err == nil || c.faults == 0 || !strings.Contains(err.Error(), "is deleted, though no person") {
			t.Fatalf("no accidental deletion was caught: %v", err)
		}
		caught, _, _ := strings.Cut(err.Error(), "\n")
		t.Log("caught, as it must be:", caught)
	})
	t.Run("nothing is destroyed", func(t *testing.T) {
		c, start := newCampaign(t, *xrCount, ""), time.Now()
		if err := c.run(*faultCount); err != nil {
			t.Error(err)
		}
		var lines []string
		for _, what := range slices.Sorted(maps.Keys(c.seen)) {
			lines = append(lines, fmt.Sprintf("%6d %s", c.seen[what], what))
		}
		t.Logf("%d faults in %d XRs, in %s:\n%s", c.faults, len(c.victims), time.Since(start).Round(time.Second), strings.Join(lines, "\n"))
	})
}

// A campaign gives each of its XRs a fault at a time, all at once.
type campaign struct {
	*testing.T
	spy      *spy
	registry *harness.Registry
	dice     *rand.Rand
	victims  []*victim
	// registryDown says that the module should be Stale.
	registryDown bool
	// faults counts a fault once a reconcile has seen it, and an outage once for all XRs.
	faults int
	seen   map[string]int
}

func (c *campaign) run(faults int) error {
	if err := c.settle(); err != nil {
		return err
	}
	for batch := 1; c.faults < faults; batch++ {
		start, reconciles := time.Now(), c.spy.reconciles.Load()
		if err := c.batch(batch); err != nil {
			return err
		}
		c.Logf("%d faults; the last batch took %s and %d reconciles", c.faults, time.Since(start).Round(time.Second), c.spy.reconciles.Load()-reconciles)
	}
	return nil
}

func (c *campaign) batch(n int) error {
	var injected []string
	// Some batches have both, so that the function starts from its cache.
	stopRegistry, kill := n%10 == 2, n%4 == 0
	if stopRegistry {
		c.registry.Stop()
		c.registryDown, injected = true, append(injected, "the registry stopped")
	}
	revive := func() {}
	for i, v := range c.victims {
		if kill && i == len(c.victims)/2 {
			revive = c.spy.kill()
			injected = append(injected, "the function killed")
		}
		injected = append(injected, v.advance(c.dice, !stopRegistry && c.dice.IntN(12) == 0)...)
	}
	if kill {
		c.victims[0].wake()
	}
	revive()

	err := c.settle()
	if stopRegistry {
		c.registry.Restart(c.T)
		if c.registryDown = false; err == nil {
			err = c.settle()
		}
	}
	for _, what := range injected {
		c.seen["fault: "+what]++
	}
	c.faults += len(injected)
	return err
}

// settle waits until each XR has seen its state and no longer changes, and judges what has happened.
func (c *campaign) settle() error {
	var errs []error
	waiting := slices.Clone(c.victims)
	for start := time.Now(); len(waiting) > 0; time.Sleep(500 * time.Millisecond) {
		waiting = slices.DeleteFunc(waiting, func(v *victim) bool {
			last, complaint := v.settled()
			var err error
			switch {
			case complaint == "":
				err = v.review(last)
			case time.Since(start) > 2*patience:
				err = errors.New(complaint)
			case complaint == deleting:
				return false
			default:
				v.wakeIfIdle(start)
				return false
			}
			if err != nil {
				errs = append(errs, v.explain(err))
			}
			return true
		})
	}
	return errors.Join(errs...)
}
