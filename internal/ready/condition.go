package ready

import (
	"fmt"
	"strings"
	"time"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// SyncError returns the message of a live object's Synced=False condition, if it has one.
func SyncError(live object.Object) string {
	c := condition(live, "Synced")
	if !c.Get("status").Is("False") {
		return ""
	}
	text := describe("Synced", c)
	if message := strings.Join(strings.Fields(c.Get("message").Text()), " "); message != "" {
		text += ": " + strings.TrimSuffix(message, ".")
	}
	return text
}

func condition(live object.Object, conditionType string) object.Value {
	for c := range live.Get("status", "conditions").Items() {
		if strings.EqualFold(c.Get("type").Text(), conditionType) {
			return c
		}
	}
	return object.Value{}
}

func hasCondition(live object.Object, conditionType, status string) finding {
	c := condition(live, conditionType)
	switch {
	case !c.Exists():
		return finding{why: fmt.Sprintf("has no %s condition yet", conditionType)}
	case !strings.EqualFold(c.Get("status").Text(), status):
		return finding{describe(conditionType, c), timeOf(c.Get("lastTransitionTime"))}
	case behind(c, live):
		return finding{conditionType + " is for an older generation", lastApplied(live)}
	}
	return finding{}
}

// describe reads like "Available is False (MinimumReplicasUnavailable)".
func describe(conditionType string, c object.Value) string {
	text := fmt.Sprintf("%s is %v", conditionType, c.Get("status").Any())
	if reason := c.Get("reason").Text(); reason != "" {
		text += " (" + reason + ")"
	}
	return text
}

// behind reports whether a status or condition was written for an older generation of live.
func behind(v object.Value, live object.Object) bool {
	observed := v.Get("observedGeneration")
	return observed.Kind() == object.Number && observed.Float() < live.Get("metadata", "generation").Float()
}

// lastApplied is when live was last changed by an apply. An old object whose status is only now
// behind stopped being ready then, and must not time out at once.
func lastApplied(live object.Object) time.Time {
	var last time.Time
	for entry := range live.Get("metadata", "managedFields").Items() {
		if !entry.Get("subresource").Is("status") {
			last = latest(last, timeOf(entry.Get("time")))
		}
	}
	return last
}

func timeOf(v object.Value) time.Time {
	t, _ := time.Parse(time.RFC3339, v.Text()) // What is not a time is the zero time: not recorded.
	return t
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
