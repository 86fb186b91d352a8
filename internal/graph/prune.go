package graph

import (
	"slices"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

// gone reports whether an observed resource is neither a node's nor an earlier step's.
func (p *planner) gone(id string) bool {
	_, isEarlier := p.earlier(id)
	return !p.settled[id] && !isEarlier && !IsUsageID(id)
}

// prune holds the resources that are gone from a decided graph, and may not go yet. Those in used
// have a Usage that must go first.
func (p *planner) prune(used map[string]bool) {
	unsure := p.unsure()
	for id, live := range p.Observed {
		if IsUsageID(id) && p.Prune == PruneNever && !p.ours(live.Object) {
			if _, sent := p.plan.Desired[id]; !sent {
				p.plan.Desired[id] = held(live, true)
			}
		}
		if !p.gone(id) {
			continue
		}
		early := p.plan.Reason != reason.Ready && p.Prune == PruneWhenReady
		if p.Prune == PruneNever || used[id] || (p.ours(live.Object) && (early || unsure)) {
			// It is no part of the graph any more, so it does not keep the XR from being ready.
			p.plan.Desired[id] = held(live, true)
			p.plan.Retained = append(p.plan.Retained, id)
		}
	}
	slices.Sort(p.plan.Retained)
}

// unsure reports whether the module may still want a resource that seems gone, whatever prune says:
// a new node whose object is not known yet may turn out to name it, a struct in doubt may hide its node,
// and a requirement that cannot be asked for yet, or has not found what it must, may bring that back.
func (p *planner) unsure() bool {
	return len(p.Missing) > 0 || len(p.graph.Doubts) > 0 ||
		slices.ContainsFunc(p.decisions, func(d Decision) bool { return !d.observed && d.Node.Identity.Kind == "" }) ||
		slices.ContainsFunc(p.graph.Requires, func(r Requirement) bool { return len(r.Waits) > 0 })
}
