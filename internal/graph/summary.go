package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/ready"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

// judge gives the plan its reason.
func (p *planner) judge() {
	p.plan.Unsettled = p.unsettled()
	p.plan.Incomplete = len(p.plan.Unsettled) > 0
	for _, w := range p.graph.LeftOut {
		p.plan.LeftOut = append(p.plan.LeftOut, w.Field+" waits for "+w.String())
	}
	worst := ready.Ready
	for _, d := range p.decisions {
		p.plan.Incomplete = p.plan.Incomplete || d.pending
		worst = max(worst, d.Verdict.State)
	}
	if p.plan.Incomplete {
		worst = max(worst, ready.Waiting)
	}
	p.plan.Reason = [...]reason.Reason{
		ready.Ready: reason.Ready, ready.Waiting: reason.Waiting, ready.TimedOut: reason.Timeout, ready.Failed: reason.Failed,
	}[worst]
}

// message explains the plan. What matters most comes first, since a long message is cut.
func (p *planner) message() string {
	readyCount := 0
	var noted []*Decision
	for i := range p.plan.Nodes {
		d := &p.plan.Nodes[i]
		if d.Verdict.State == ready.Ready {
			readyCount++
		}
		if len(d.Notes) > 0 {
			noted = append(noted, d)
		}
	}
	slices.SortStableFunc(noted, func(a, b *Decision) int {
		return cmp.Compare(max(b.Verdict.State, ready.Waiting), max(a.Verdict.State, ready.Waiting))
	})

	var details []string
	for _, d := range noted {
		details = append(details, d.Node.ID+": "+strings.Join(d.Notes, "; "))
	}
	details = append(details, p.plan.LeftOut...)

	sentences := slices.Concat([]string{fmt.Sprintf("%d of %d ready", readyCount, len(p.plan.Nodes))}, p.plan.Unsettled)
	if len(details) > 0 {
		sentences = append(sentences, reason.List(details, ". "))
	}
	if len(p.plan.Retained) > 0 {
		sentences = append(sentences, "No longer in the graph, and "+p.whyRetained()+": "+reason.List(p.plan.Retained, ", "))
	}
	return strings.Join(sentences, ". ") + "."
}

// unsettled says what the graph as a whole waits for.
func (p *planner) unsettled() []string {
	var sentences []string
	if p.undecided() {
		sentences = append(sentences, "The graph is undecided: it waits for "+describeWaits(p.graph.Undecided))
		if id := p.neverCreated(); id != "" {
			sentences = append(sentences, fmt.Sprintf("No known node is %q, so nothing creates it; declare that node outside of, and ahead of, what waits for it", id))
		}
	}
	for _, r := range p.graph.Requires {
		if len(r.Waits) > 0 {
			sentences = append(sentences, r.Waits[0].Field+" waits for "+describeWaits(r.Waits))
		}
	}
	if len(p.Missing) > 0 {
		sentences = append(sentences, reason.List(p.Missing, ". "))
	}
	return sentences
}

func (p *planner) whyRetained() string {
	switch {
	case p.Prune == PruneNever:
		return "held by prune: Never"
	case len(p.graph.Doubts) > 0:
		return "held until the module stops waiting for " + describeWaits(p.graph.Doubts) + ", which no node provides"
	case p.plan.Reason != reason.Ready:
		return "held until the rest is ready"
	default:
		return "held until its dependents are gone"
	}
}

// neverCreated returns a resource that an undecided graph waits for, and that only its decision could bring.
func (p *planner) neverCreated() string {
	for _, w := range p.graph.Undecided {
		_, isNode := p.index[w.Resource]
		_, isDesired := p.Desired[w.Resource]
		_, isObserved := p.Observed[w.Resource]
		if w.Resource != "" && !isNode && !isDesired && !isObserved {
			return w.Resource
		}
	}
	return ""
}
