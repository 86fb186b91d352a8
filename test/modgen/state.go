package modgen

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A State is all that people and controllers have set for one XR.
type State struct {
	// Values is by source.
	Values []Values
	// Note and Extra are the XR's spec, Label is a label of it, and Allow its allow-delete annotation.
	Note, Label, Allow string
	Extra              bool

	// edits counts the module's edits, and dropped is the feature that one of them has removed.
	edits   int
	dropped string
	// lingers says that the sources that have left the graph are not pruned yet.
	lingers bool
}

// First returns the state in which every value is there that ever is.
func (m *Module) First() State {
	s := State{Note: "first", Label: "first", Extra: true}
	for _, source := range m.Sources {
		s.Values = append(s.Values, source.first())
	}
	return s
}

// Edition tells apart the states in which the module's files differ.
func (s State) Edition() int { return s.edits }

// Mended returns s with the first values.
func (m *Module) Mended(s State) State {
	s.Values = m.First().Values
	return s
}

// Recreated returns s as it is once Crossplane has created the deleted nodes again, with no status.
func (m *Module) Recreated(s State) State {
	s.Values = slices.Clone(s.Values)
	for i, source := range m.Sources {
		if source.HasNode() && s.Values[i].Deleted() {
			s.Values[i].gone = atStruct
		}
	}
	return s
}

// Fault returns s with a source's values removed or changed, and names the sort of fault.
func (m *Module) Fault(r *rand.Rand, s State) (State, string) {
	i := r.IntN(len(m.Sources))
	if m.Sources[i].Never {
		i = 0
	}
	source := m.Sources[i]
	var read []field
	for _, f := range m.features {
		if f.source == i && f.form != aFixed {
			read = append(read, f.reads)
		} else if f.also == i {
			read = append(read, on)
		}
	}
	if len(read) == 0 {
		read = source.fields()
	}

	s.Values = slices.Clone(s.Values)
	v, what := &s.Values[i], ""
	switch f, n := pick(r, read), r.IntN(6); {
	case n == 0:
		v.gone, what = source.outermost(), "deleted"
	case n == 1:
		v.gone, what = atStruct, "wiped"
	case n == 2 && source.Sort != Labelled:
		v.gone, v.lacks, what = atField, f, "lacks "+string(f)
	case f == on:
		v.on, what = !v.on, "flipped"
	case f == text:
		v.text, what = v.text+"x", "another text"
	case f == keys:
		v.keys, what = v.keys[:max(0, len(v.keys)-1)], "a key less"
	case n == 3:
		v.items, what = nil, "an empty list"
	default:
		v.items, what = v.items[:max(0, len(v.items)-1)], "a shorter list"
	}
	return s, fmt.Sprintf("%s: %s", source.Sort, what)
}

// Harmless returns s after a person's change that removes nothing, and names it.
func (m *Module) Harmless(r *rand.Rand, s State) (State, string) {
	switch r.IntN(5) {
	case 0:
		return Edited(s), "the module's declarations reordered"
	case 1:
		s.Label += "x"
		return s, "the XR's label changed"
	}
	s.Note += "x"
	return s, "the XR's spec changed"
}

// Edited returns s with an edition of the module that means the same.
func Edited(s State) State {
	s.edits++
	return s
}

// Removal returns s after a person has removed nodes, and names how.
func (m *Module) Removal(r *rand.Rand, s State) (State, string) {
	if len(m.features) > 0 && (oneIn(r, 4) || !slices.ContainsFunc(m.features, func(f feature) bool { return f.extra })) {
		s.dropped = pick(r, m.features).id
		return Edited(s), "removed from the module"
	}
	s.Extra = false
	return s, "removed by the XR's spec"
}

// Describe says what a state is.
func (m *Module) Describe(s State) string {
	parts := []string{fmt.Sprintf("spec: {note: %s, extra: %t}, label: %s, allow-delete: %q, edition %d without %q", s.Note, s.Extra, s.Label, s.Allow, s.edits, s.dropped)}
	for i, source := range m.Sources {
		var what any = source.Fields(s.Values[i]).Map()
		switch {
		case source.Sort == Labelled:
			what = s.Values[i].Items()
		case s.Values[i].Deleted():
			what = "no object"
		case s.Values[i].gone == atStruct:
			what = "gone"
		}
		parts = append(parts, fmt.Sprintf("%s (%s): %v", source.Name, source.Sort, what))
	}
	return strings.Join(parts, "; ")
}

// Toward returns the next state on the way from s to the values of target that one write to a cluster
// can bring about, and whether it differs from s. Sources are mended first.
func (m *Module) Toward(s, target State) (State, bool) {
	next := -1
	for i, source := range m.Sources {
		differs := !s.Values[i].Equal(target.Values[i])
		if source.Sort == Labelled {
			differs = len(s.Values[i].Items()) != len(target.Values[i].Items())
		}
		if differs && (next < 0 || target.Values[i].Equal(source.first())) {
			next = i
		}
	}
	if next < 0 {
		return s, false
	}
	v := target.Values[next]
	if source := m.Sources[next]; source.Sort == Labelled {
		have := len(s.Values[next].Items())
		want := have + cmp.Compare(len(v.Items()), have)
		v = source.first()
		v.items = v.items[:want]
	}
	s.Values = slices.Clone(s.Values)
	s.Values[next] = v
	return s, true
}
