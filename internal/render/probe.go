package render

import (
	"maps"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/errors"
)

// A probe watches a struct that the module selects fields from.
//
// Given _parts: {nodes: a: ..., if X {nodes: b: ...}} with X undecided, CUE may give _parts.nodes with
// just a and no error, depending on the order of evaluation. Nothing in the graph would show that b
// is missing. So the package gets an optional hidden field that lists _parts, and that changes nothing.
type probe struct {
	// within leads from the top of the package to the struct that has the probe's field.
	within []cue.Selector
	label  cue.Selector
	// selected are the fields that the module takes from the struct. A computed one is anyField.
	selected []string
	// certain says that the selection is made whenever the probe lists the struct.
	certain bool
}

const anyField = ""

// checkProbes finds the fields that the module has taken from undecided structs.
func (e *evaluation) checkProbes(around []cue.Value) {
	for _, p := range e.probes {
		v, within := around[0], p.within
		if e.hasRender && len(within) > 0 && within[0] == cue.Def("#Render") {
			v, within = around[1], within[1:]
		}
		for _, operand := range members(v.LookupPath(cue.MakePath(append(slices.Clip(within), p.label)...))) {
			if operand, kind := settle(operand); kind == cue.BottomKind {
				e.checkOperand(operand, p)
			}
		}
	}
}

func (e *evaluation) checkOperand(v cue.Value, p probe) {
	// Without the field, a selection is incomplete by itself, and only what uses it waits.
	fields := knownFields(v)
	given := func(name string) bool { return fields.has(name) || (name == anyField && len(fields) > 0) }
	if slices.ContainsFunc(p.selected, func(name string) bool { return p.certain && e.conditional[name] && given(name) }) {
		e.undecided(v)
		return
	}
	if !slices.ContainsFunc(p.selected, given) {
		return
	}
	// A template is undecided for good, so the rest counts only while a live value is awaited.
	for _, err := range errors.Errors(v.Validate(cue.Concrete(true))) {
		if r, _, found := e.failedReference(err); found && r.Root != "" && r.Root != Input {
			w, _ := e.classify(v, err)
			if w.Field = "the graph"; !slices.Contains(e.out.Graph.Doubts, w) {
				e.out.Graph.Doubts = append(e.out.Graph.Doubts, w)
			}
		}
	}
}

// knownFields returns the fields that an undecided struct has so far. For #Def & MISSING, CUE lists none,
// although it may have given those of #Def before.
func knownFields(v cue.Value) record {
	fields := fieldsOf(v)
	if len(fields) > 0 {
		return fields
	}
	if op, conjuncts := cue.Dereference(v).Expr(); op == cue.AndOp {
		for _, conjunct := range conjuncts {
			maps.Copy(fields, knownFields(conjunct))
		}
	}
	return fields
}
