package graph

import (
	"regexp"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/ready"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

// compare sets how the node's live object stands to the one that the module gives now.
func (p *planner) compare(d *Decision) {
	n := d.Node
	switch {
	case !d.observed:
		d.Changed = true
	case n.CreateOnly:
	case n.Waiting():
		d.Changed = !n.Known.in(d.live)
	case d.live.Annotation(SentAnnotation) != "":
		d.Changed = !n.hasObject(d.live)
		d.outdated = d.Changed
	default:
		// With no record it counts as up to date. What Crossplane has applied can still show a change to keep in order.
		d.outdated = p.isRefused(d.SentAs)
		d.Changed = d.outdated || (appliedFields(d.live, p.manager).Exists() && !covers(d.live, n.Object, false))
	}
}

// listSeparator is how Crossplane joins the ids in a condition.
var listSeparator = regexp.MustCompile(`,? and |, `)

// isRefused reports whether the API server refused a resource when the XR's present spec was last applied.
// Crossplane names only the first three.
func (s *State) isRefused(id string) bool {
	list, found := strings.CutPrefix(ready.SyncMessage(s.XR), "Unsynced resources: ")
	return found && (list == id || slices.Contains(listSeparator.Split(list, -1), id))
}

// awaited marks the nodes that an ordered node depends on, directly or not.
func (p *planner) awaited(sorted []int) []bool {
	awaited := make([]bool, len(sorted))
	for _, i := range slices.Backward(sorted) {
		if n := &p.graph.Nodes[i]; n.Ordered || awaited[i] {
			for _, id := range n.DependsOn {
				if j, ok := p.index[id]; ok {
					awaited[j] = true
				}
			}
		}
	}
	return awaited
}

// order finds the dependencies whose changes come before the node's, and says why its own must wait.
func (p *planner) order(d *Decision, before record) (why string) {
	var misnamed []string
	for _, id := range d.Node.DependsOn {
		isNew := before.After != nil && !slices.Contains(before.After, id)
		j, isNode := p.index[id]
		if isNode && p.decisions[j].misnamed {
			misnamed = append(misnamed, id)
		}
		if (isNode && !p.decisions[j].allDone) || (!isNode && !p.earlierIsDone(id)) || (isNew && !p.isReady(id)) {
			d.behind = append(d.behind, id)
		}
	}
	d.misnamed = len(misnamed) > 0
	d.InOrder = d.Node.Ordered && !strings.EqualFold(strings.TrimSpace(p.XR.Annotation(UnorderedAnnotation)), "true")
	switch {
	case !d.Changed || (!d.observed && d.Replaces == ""):
	case d.misnamed:
		return "its change is held, since it may name an object that " + reason.List(misnamed, ", ") + " cannot get"
	case d.InOrder && len(d.behind) > 0:
		return "its change waits for " + reason.List(d.behind, ", ")
	}
	return ""
}

// earlierIsDone can see the changes of an earlier step's resource only if this function sends it.
func (p *planner) earlierIsDone(id string) bool {
	live, observed := p.Observed[id]
	r, _ := p.earlier(id)
	return observed && r.Object.Annotation(SentAnnotation) == live.Object.Annotation(SentAnnotation) && !p.earlierIsChanging(id)
}

func (p *planner) earlierIsChanging(id string) bool {
	r, _ := recordOf(p.Desired[id].Object)
	return r.Changing
}

// track notes whether the node's change is done, and records what a later reconcile needs to tell.
func (p *planner) track(d *Decision, before record, awaited bool) {
	n, r := d.Node, &d.record
	isSynced := !ready.Unsynced(d.live)
	r.Changing = d.observed && before.Changing && (d.Verdict.State != ready.Ready || !isSynced)
	if r.Changing && !isSynced && p.unsynced == "" {
		p.unsynced = n.ID
	}
	d.allDone = !d.Changed && !r.Changing && !d.Misnamed && len(d.behind) == 0
	d.misnamed = d.misnamed || d.Misnamed

	// Clearing the mark takes a write, so a node gets it only where something will ask.
	if d.Action == Sent && d.Changed {
		isManaged := ready.Default(n.Object) != nil || ready.Default(d.live) != nil
		hasPredicates := len(n.ReadyWhen)+len(n.ReadyWaits) > 0
		// Only Crossplane's own fields tell a composed XR, and a new one does not have them yet.
		mayBeXR := !d.observed && strings.Contains(n.Identity.Group(), ".")
		r.Changing = (awaited && (hasPredicates || isManaged || mayBeXR)) || (isManaged && (d.observed || hasPredicates))
	}

	switch {
	case n.Waiting():
		r.After = before.After
	case n.Ordered || awaited:
		r.After = slices.DeleteFunc(append([]string{}, n.DependsOn...), func(id string) bool {
			return before.After != nil && !slices.Contains(before.After, id) && !p.isReady(id)
		})
	}
}
