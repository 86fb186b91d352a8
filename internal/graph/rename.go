package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// Renames maps a node's id to the other id under which its object is observed. Crossplane would
// delete and create the object if it came under the new id, so it keeps the old one for good.
type Renames map[string]string

// key is equal for two identities that mean one object.
func (s *State) key(id object.Identity) object.Identity {
	if s.Namespace != "" {
		id.Namespace = ""
	}
	return id.Unversioned()
}

// sameObject reports whether sending want under live's id would address live.
func (s *State) sameObject(want, live object.Identity) bool {
	want, live = s.key(want), s.key(live)
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	return want.APIVersion == live.APIVersion && want.Kind == live.Kind && agree(want.Name, live.Name) && agree(want.Namespace, live.Namespace)
}

// Renames finds the nodes that name an object which is observed under another id, or did so before.
func (s *State) Renames(g *Graph) Renames {
	var strays []*Node
	for i := range g.Nodes {
		n := &g.Nodes[i]
		if live, ok := s.Observed[n.ID]; !ok || (n.Identity.Kind != "" && !s.sameObject(n.Identity, live.Object.Identity())) {
			strays = append(strays, n)
		}
	}
	if len(strays) == 0 {
		return nil
	}

	renames, taken, byKey := Renames{}, map[string]bool{}, s.observedByKey()
	for _, n := range strays {
		if id, ok := lookUp(byKey, s.key(n.Identity)); ok && n.Identity.Name != "" && !taken[id] && !IsUsageID(id) {
			renames[n.ID], taken[id] = id, true
		}
	}

	// The rest go by the marks. A node keeps the object under its own id if it names it, or that has no mark.
	unplaced := map[string]bool{}
	for _, n := range strays {
		unplaced[n.ID] = renames[n.ID] == ""
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		if _, isStray := unplaced[n.ID]; isStray {
			continue
		}
		if n.Identity.Name != "" || s.Observed[n.ID].Object.Annotation(NodeAnnotation) == "" {
			taken[n.ID] = true
		} else {
			unplaced[n.ID] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.Observed)) {
		live := s.Observed[id].Object
		if node := live.Annotation(NodeAnnotation); unplaced[node] && node != id && !taken[id] && s.ours(live) {
			renames[node], unplaced[node] = id, false
		}
	}
	return renames
}

// marked returns o with the id of its node, if that is sent under another.
func (d *Decision) marked(o object.Object) object.Object {
	if d.SentAs == d.Node.ID {
		return o
	}
	return o.With(d.Node.ID, "metadata", "annotations", NodeAnnotation)
}

func (s *State) observedByKey() map[object.Identity]string {
	byKey := make(map[object.Identity]string, len(s.Observed))
	for id, live := range s.Observed {
		key := s.key(live.Object.Identity())
		if other, ok := byKey[key]; !ok || id < other {
			byKey[key] = id
		}
	}
	return byKey
}

func lookUp(byKey map[object.Identity]string, key object.Identity) (string, bool) {
	id, ok := byKey[key]
	if !ok {
		key.Namespace = "" // The server drops the namespace of a cluster-scoped kind.
		id, ok = byKey[key]
	}
	return id, ok
}

// Visible returns the observed resources as the module sees them: under its own ids, less our Usages.
func (s *State) Visible(renames Renames) Resources {
	visible := make(Resources, len(s.Observed))
	for id, live := range s.Observed {
		if !IsUsageID(id) {
			visible[id] = live
		}
	}
	for _, old := range renames {
		delete(visible, old)
	}
	for id, old := range renames {
		visible[id] = s.Observed[old]
	}
	return visible
}

func describeChange(want, live object.Identity) string {
	if want.Kind == live.Kind && want.Group() != live.Group() {
		want.Kind, live.Kind = want.APIVersion+" "+want.Kind, live.APIVersion+" "+live.Kind
	}
	return fmt.Sprintf("the module now gives %s, but this id is %s, which is held; to replace the object, give the node a new id", want, live)
}
