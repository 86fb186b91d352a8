package modgen

import "strings"

// A meaning is what a feature gives in one state.
type meaning struct {
	// nodes has spec.value by id, for the nodes that are sure to be in the graph.
	nodes map[string]string
	// waits says that a path is missing which the module names plainly. open says that the function may
	// wait, or take a default. Either way the values in nodes are not known.
	waits, open bool
}

// values returns what the module sees of a source, once a node that has left the graph is pruned.
func (m *Module) values(s State, source int) Values {
	v := s.Values[source]
	if m.removedSource(s, source) && !s.lingers {
		v.gone = m.Sources[source].outermost()
	}
	return v
}

func (m *Module) removedSource(s State, source int) bool {
	return m.Sources[source].HasNode() && m.Sources[source].optional && !s.Extra
}

func (f feature) removed(s State) bool { return f.id == s.dropped || (f.extra && !s.Extra) }

func (m *Module) mean(f feature, s State) meaning {
	if f.removed(s) {
		return meaning{}
	}
	if f.also >= 0 {
		if v := m.values(s, f.also); !v.on || m.Sources[f.also].missing(v, on) != nowhere {
			return meaning{}
		}
	}
	if f.form == aFixed {
		return meaning{nodes: map[string]string{f.id: "here"}}
	}

	v := m.values(s, f.source)
	missing := m.Sources[f.source].missing(v, f.reads)
	there := missing == nowhere
	result := meaning{nodes: map[string]string{}, waits: missing <= f.written, open: !there && f.either}
	if !there {
		v = Values{text: fallback}
	} else if m.Sources[f.source].Sort == Labelled {
		v.items = v.Items()
	}

	switch {
	case f.form == aField:
		result.nodes[f.id] = map[field]string{on: map[bool]string{true: "on", false: "off"}[v.on], text: v.text, items: strings.Join(v.items, ",")}[f.reads]
	case result.waits || result.open:
	case f.form == aLoop:
		for _, x := range map[field][]string{text: {v.text}, items: v.items, keys: v.keys}[f.reads] {
			result.nodes[f.id+"-"+x] = "here"
		}
	case (f.reads == on && v.on) || (f.reads == text && there):
		result.nodes[f.id] = "here"
	case strings.Contains(f.members+f.nodes, "$ELSE"):
		result.nodes[f.id+"-else"] = "here"
	}
	return result
}

// releases reports whether a state has a cause for which the design prunes a feature's node.
func (m *Module) releases(f feature, id string, s State) bool {
	if _, wanted := m.mean(f, s).nodes[id]; wanted {
		return false
	}
	if f.removed(s) {
		return true
	}
	hasOtherValue := func(source int, read field) bool {
		v, from := s.Values[source], m.Sources[source]
		return from.isSetting() && from.missing(v, read) == nowhere && read != keys && (read != items || len(v.items) > 0 && v.gone >= atField)
	}
	if f.also >= 0 && (m.removedSource(s, f.also) || (hasOtherValue(f.also, on) && !s.Values[f.also].on)) {
		return true
	}
	f.also = -1
	_, wanted := m.mean(f, s).nodes[id]
	return !wanted && (m.removedSource(s, f.source) || hasOtherValue(f.source, f.reads))
}
