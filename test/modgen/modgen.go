// Package modgen generates modules from the idioms that authors use, and says what may become of
// their resources when live values change. It knows what each module means without evaluating it.
package modgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Module is one generated module. It takes spec.note, which goes into every node, and spec.extra.
type Module struct {
	Sources []Source
	// Prune, if set, is every node's.
	Prune string

	features []feature
	seed     uint64
	// The module's form.
	render, list, declares bool
}

// A form is what a feature's idiom decides.
type form string

const (
	aField form = "field"
	aGate  form = "gate"
	aLoop  form = "loop"
	// aFixed node reads no live value.
	aFixed form = "fixed"
)

// A feature is one use of an idiom, and the nodes that come of it.
type feature struct {
	idiom
	form form
	id   string
	// source is what the idiom reads. also, unless it is -1, is one whose on must be true as well.
	source, also int
	// extra says that the nodes are there only with spec.extra.
	extra bool

	// placement is an index into placements, and on from there into outerPlacements.
	placement                                   int
	imported, yamlText, nameless, hasDependency bool
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

// New returns the module of a seed.
func New(seed uint64) *Module {
	r := rand.New(rand.NewPCG(seed, 0))
	m := &Module{seed: seed, render: oneIn(r, 5), list: oneIn(r, 4), declares: oneIn(r, 2)}
	for i := range 1 + r.IntN(2) {
		s := Source{Name: fmt.Sprint("s", i), Sort: pick(r, sorts), optional: oneIn(r, 2), watched: oneIn(r, 4)}
		s.Never = i > 0 && oneIn(r, 4)
		if s.HasNode() {
			s.optional = oneIn(r, 4)
		} else if s.Never {
			s.optional = true
		}
		s.watched = s.watched && s.Sort == Observed && !s.Never
		m.Sources = append(m.Sources, s)
	}
	for i := range len(m.Sources) + r.IntN(2) {
		m.features = append(m.features, m.newFeature(r, i))
	}
	if oneIn(r, 2) {
		m.features = append(m.features, feature{idiom: idiom{name: "node"}, form: aFixed, id: "fixed", also: -1, extra: true, nameless: oneIn(r, 3)})
	}
	return m
}

func (m *Module) newFeature(r *rand.Rand, i int) feature {
	f := feature{
		id: fmt.Sprint("f", i), source: i % len(m.Sources), also: -1, extra: oneIn(r, 4),
		imported: oneIn(r, 3), yamlText: oneIn(r, 8), nameless: oneIn(r, 4), hasDependency: oneIn(r, 4),
	}
	s := m.Sources[f.source]
	for fits := false; !fits; {
		f.form = pick(r, []form{aField, aField, aGate, aGate, aGate, aLoop})
		f.idiom = pick(r, map[form][]idiom{aField: fieldIdioms, aGate: gateIdioms, aLoop: loopIdioms}[f.form])
		all := f.helper + f.template + f.object + f.members + f.nodes
		fits = slices.Contains(s.fields(), f.reads) && (!s.Never || f.answers()) && (s.Sort != Labelled || !strings.Contains(all, "$STRUCT")) &&
			(!m.list || !f.hasElse() || strings.HasSuffix(f.members, "{$NODE} else {$ELSE}"))
	}
	// An author puts a plain reference behind the same condition as the node that it reads.
	if s.HasNode() && s.optional && !f.answers() {
		f.extra = true
	}
	f.hasDependency = f.hasDependency && s.HasNode() && (!s.optional || f.extra)

	if other := 1 - f.source; f.form != aField && len(m.Sources) > 1 && m.Sources[other].Sort != Labelled && !m.Sources[other].Never && oneIn(r, 4) {
		f.also = other
	}
	if f.form != aField && (!m.list || !f.hasElse()) {
		f.placement = r.IntN(len(placements))
		if f.members != "" && oneIn(r, 2) {
			f.placement = r.IntN(len(outerPlacements)) + len(placements)
		}
		if f.hasElse() && strings.Contains(f.place().text, "{for ") {
			f.placement = 0
		}
	}
	return f
}

// answers reports whether the module has its own answer to any missing value.
func (i idiom) answers() bool { return i.written == 0 && !i.either }

func (i idiom) hasElse() bool { return strings.Contains(i.members, " else ") }

func (f feature) place() placement { return slices.Concat(placements, outerPlacements)[f.placement] }

// Features returns how many uses of an idiom the module has.
func (m *Module) Features() int { return len(m.features) }

// Without returns the module less one of those, to find the least one that shows a fault.
func (m *Module) Without(i int) *Module {
	less := *m
	less.features = slices.Delete(slices.Clone(m.features), i, i+1)
	return &less
}

// Traits names all that the module is an example of.
func (m *Module) Traits() []string {
	var traits []string
	add := func(has bool, trait string) {
		if has {
			traits = append(traits, trait)
		}
	}
	add(m.render, "shape: #Render")
	add(m.list, "shape: list of nodes")
	for _, s := range m.Sources {
		add(true, "source: "+string(s.Sort))
		add(s.Never, "source: never there")
	}
	for _, f := range m.features {
		add(true, string(f.form)+": "+f.name)
		add(f.imported && f.template != "", "shape: imported package")
		add(f.yamlText, "shape: YAML text")
		add(f.nameless, "shape: generated name")
		add(f.also >= 0, "shape: two sources for one node")
		add(f.form == aGate || f.form == aLoop, "placement: "+f.place().name)
	}
	return traits
}
