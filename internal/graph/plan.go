package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/ready"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
)

// An Action is what a plan does with a node.
type Action string

// The actions.
const (
	Sent     Action = "sent"
	Held     Action = "held"
	Withheld Action = "withheld"
)

// A Decision is what a plan does with one node, and how the node stands.
type Decision struct {
	Node *Node
	// SentAs is the node's id in the response. It differs from the node's own after a rename.
	SentAs string
	Action Action
	// Object is the node's own object as it would be sent. It is empty while the node waits.
	Object object.Object
	// Verdict is that of the node's own predicates.
	Verdict ready.Verdict
	// Notes say what the node waits for, or what is wrong with it.
	Notes []string

	// live is the node's observed object, if it has one.
	live     object.Object
	observed bool
	// clear says that the node and all it depends on are ready.
	clear bool
	// pending says that the module has not had its way with this node yet.
	pending bool
}

// A Plan is the desired resources for one reconcile, and an account of them.
type Plan struct {
	// Desired includes what earlier steps sent.
	Desired Resources
	// Nodes is in dependency order.
	Nodes []Decision
	// Retained are the ids of resources that are held although they are no longer in the graph.
	Retained []string
	// LeftOut says what waits in the XR's status and the module's other outputs, a sentence each.
	LeftOut []string
	// Unsettled says what the graph as a whole waits for, a sentence each.
	Unsettled []string
	// Incomplete says that something is withheld or waiting, so the XR must not count as ready.
	Incomplete bool
	// Reason and Message are those of the GraphReady condition.
	Reason  reason.Reason
	Message string
	// Lookups are the objects whose deletion a Usage waits for.
	Lookups  []Selector
	Warnings []string
}

type planner struct {
	*State
	graph   *Graph
	renames Renames
	// index gives each node's position in the graph.
	index map[string]int
	// decisions is by position in the graph.
	decisions []Decision
	// settled holds the ids in the response that belong to nodes.
	settled map[string]bool
	plan    *Plan
}

// Decide validates g and plans one reconcile. An error carries a reason.
func Decide(g *Graph, s *State) (*Plan, error) {
	g = s.weighDoubts(g)
	p := &planner{
		State:     s,
		graph:     g,
		renames:   s.Renames(g),
		index:     make(map[string]int, len(g.Nodes)),
		decisions: make([]Decision, len(g.Nodes)),
		settled:   make(map[string]bool, len(g.Nodes)),
		plan:      &Plan{Desired: s.passThrough(len(g.Nodes)), Nodes: make([]Decision, 0, len(g.Nodes))},
	}
	for _, check := range []func() error{p.checkNodes, p.checkWaits, p.checkFilled} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	sorted, err := p.sort()
	if err != nil {
		return nil, err
	}

	renamedFrom := make(map[string]string, len(p.renames))
	for id, old := range p.renames {
		renamedFrom[old] = id
	}
	needed := p.needed(sorted)
	for _, i := range sorted {
		p.decisions[i] = p.decide(&g.Nodes[i], needed[i], renamedFrom)
		p.plan.Nodes = append(p.plan.Nodes, p.decisions[i])
	}

	p.judge()
	if p.undecided() {
		s.holdRest(p.plan.Desired, p.settled)
	} else {
		p.prune(p.planUsages())
	}
	p.plan.Message = p.message()
	return p.plan, nil
}

// weighDoubts returns g, undecided by the doubts that can end. The others stay doubts.
func (s *State) weighDoubts(g *Graph) *Graph {
	weighed := *g
	weighed.Undecided, weighed.Doubts = slices.Clip(g.Undecided), nil // g is shared.
	for _, w := range g.Doubts {
		_, observed := s.Observed[w.Resource]
		_, desired := s.Desired[w.Resource]
		canEnd := w.Resource == "" || observed || desired || s.MoreToCome || slices.ContainsFunc(g.Nodes, func(n Node) bool { return n.ID == w.Resource })
		if !canEnd {
			weighed.Doubts = append(weighed.Doubts, w)
		} else if !slices.Contains(g.Undecided, w) {
			weighed.Undecided = append(weighed.Undecided, w)
		}
	}
	return &weighed
}

func (p *planner) undecided() bool { return len(p.graph.Undecided) > 0 }

// slot is the id under which a node is observed and sent.
func (p *planner) slot(id string) string {
	if old, ok := p.renames[id]; ok {
		return old
	}
	return id
}

// needed marks the nodes that may be sent. A known node of an undecided graph may lack fields still
// to come, so only those go that can bring the decision: what the module reads, and their dependencies.
func (p *planner) needed(sorted []int) []bool {
	needed := make([]bool, len(sorted))
	for _, i := range slices.Backward(sorted) {
		n := &p.graph.Nodes[i]
		needed[i] = needed[i] || !p.undecided() || p.Reads(n.ID)
		for _, id := range n.DependsOn {
			if j, ok := p.index[id]; ok && needed[i] {
				needed[j] = true
			}
		}
	}
	return needed
}

// decide settles one node, after all that it depends on.
func (p *planner) decide(n *Node, needed bool, renamedFrom map[string]string) Decision {
	d := Decision{Node: n, SentAs: p.slot(n.ID), Action: Withheld, Verdict: ready.Verdict{State: ready.Waiting}}
	if !n.Waiting() {
		d.Object = p.annotate(n.Object)
	}
	if other, ok := renamedFrom[n.ID]; ok && d.SentAs == n.ID {
		d.pending, d.Verdict.State = true, ready.Failed
		d.Notes = []string{fmt.Sprintf("its id still tracks the object that node %q now names; give this node a new id", other)}
		return d
	}

	live, observed := p.Observed[d.SentAs]
	d.live, d.observed = live.Object, observed
	if observed {
		d.Verdict = ready.Check(predicatesOf(n, d.live), d.live, p.Now)
	}
	blockers := p.blockers(n)

	switch {
	case observed && n.Identity.Kind != "" && !p.sameObject(n.Identity, d.live.Identity()):
		d.Action, d.Verdict = Held, ready.Verdict{State: ready.Failed, Why: describeChange(n.Identity, d.live.Identity())}
	case observed && n.CreateOnly:
		d.Action = Held
	case n.Waiting() || (!needed && !p.AllNodes):
		d.pending = true
		if observed {
			d.Action = Held
		}
		d.Notes = append(d.Notes, describePause(n, observed))
	case observed || len(blockers) == 0 || p.AllNodes:
		d.Action = Sent
	default:
		d.pending = true
	}

	switch {
	case d.Verdict.Why != "":
		d.Notes = append(d.Notes, d.Verdict.Why)
	case !observed && len(blockers) > 0:
		d.Notes = append(d.Notes, "waits for "+reason.List(blockers, ", "))
	case !observed && d.Action == Sent:
		d.Notes = append(d.Notes, "is being created")
	}
	if text := ready.SyncError(d.live); text != "" {
		d.Notes = append(d.Notes, text)
	}

	isReady := d.Verdict.State == ready.Ready
	d.clear = isReady && len(blockers) == 0
	p.settled[d.SentAs] = true
	switch d.Action {
	case Sent:
		p.plan.Desired[d.SentAs] = Resource{Object: d.marked(d.Object), Ready: readinessOf(isReady)}
	case Held:
		p.plan.Desired[d.SentAs] = Resource{Object: d.marked(Hold(d.live)), Ready: readinessOf(isReady)}
	case Withheld:
		delete(p.plan.Desired, d.SentAs) // The node replaces an earlier step's resource of that id.
	}
	return d
}

// annotate marks o as this step's.
func (s *State) annotate(o object.Object) object.Object {
	return o.With(s.Step, "metadata", "annotations", StepAnnotation)
}

func predicatesOf(n *Node, live object.Object) []ready.Predicate {
	switch {
	case len(n.ReadyWaits) > 0:
		return append([]ready.Predicate{{Type: ready.Expression, Unmet: "readyWhen waits for " + describeWaits(n.ReadyWaits)}}, n.ReadyWhen...)
	case len(n.ReadyWhen) > 0:
		return n.ReadyWhen
	case live.Get("spec", "forProvider").Exists():
		return autoPredicate
	default:
		return nil
	}
}

// blockers returns the dependencies that keep n from being created.
func (p *planner) blockers(n *Node) []string {
	var blockers []string
	for _, id := range n.DependsOn {
		if !p.lets(id) {
			blockers = append(blockers, id)
		}
	}
	return blockers
}

// lets reports whether a dependency lets its dependents go.
func (p *planner) lets(id string) bool {
	if j, ok := p.index[id]; ok {
		return p.decisions[j].clear
	}
	r, ok := p.earlier(id)
	if !ok || r.Ready != Unspecified {
		return ok && r.Ready == IsReady
	}
	live, ok := p.Observed[id]
	return ok && ready.Check(autoPredicate, live.Object, p.Now).State == ready.Ready
}

func describePause(n *Node, observed bool) string {
	text := "waits for the graph to be decided"
	if n.Waiting() {
		text = "waits for " + describeWaits(n.Waits)
	}
	if observed {
		return "is held, and " + text
	}
	return text
}

func describeWaits(waits []Wait) string {
	const shown = 3
	var texts []string
	for _, w := range waits[:min(shown, len(waits))] {
		texts = append(texts, w.String())
	}
	if more := len(waits) - shown; more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, ", ")
}
