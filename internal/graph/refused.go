package graph

import "github.com/functioncuegraph/function-cuegraph/internal/ready"

// Refused reports whether the node cannot have the object that it names, since its id tracks another.
// namespace is the XR's.
func (d *Decision) Refused(namespace string) bool {
	if !d.observed {
		return d.Action == Withheld && d.Verdict.State == ready.Failed
	}
	return d.Node.Identity.Kind != "" && !(&State{Namespace: namespace}).sameObject(d.Node.Identity, d.live.Identity())
}
