package render

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// A probe watches a struct that the module selects a field from.
//
// Given _parts: {nodes: a: ..., if X {nodes: b: ...}} with X undecided, CUE may give _parts.nodes with
// just a and no error, depending on the order of evaluation. Nothing in the graph would show that b
// is missing. So the package gets an optional hidden field that is _parts, and that changes nothing.
type probe struct {
	// within leads from the top of the package to the struct that has the probe's field.
	within []string
	label  cue.Selector
	// selected is the field that the module takes from the struct.
	selected string
}

// A probeScope is a struct whose value can be found after an evaluation, as written in one file.
type probeScope struct {
	decls *[]ast.Decl
	path  []string
}

// addProbes adds a probe for each selection of a field that some comprehension sets.
func (p *Program) addProbes(pkgID string) {
	conditional := conditionalLabels(p.files)
	if len(conditional) == 0 {
		return
	}
	for _, file := range p.files {
		scopes := map[ast.Node]probeScope{}
		findScopes(scopes, file, probeScope{decls: &file.Decls})
		seen := map[string]bool{}
		var additions []func()
		ast.Walk(file, func(node ast.Node) bool {
			r, ok := p.ReferenceOf(node)
			if !ok || len(r.Steps) == 0 || p.Trace(r).Root != "" {
				return true
			}
			scope, inScope := scopes[r.Ident.Scope]
			if p.names.global[r.Ident] {
				scope, inScope = scopes[file], true
			}
			last, key := r.Steps[len(r.Steps)-1], fmt.Sprint(scope.path, r)
			_, isImport := r.Ident.Node.(*ast.ImportSpec)
			if !inScope || isImport || !conditional[last.Name] || seen[key] || slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.Named }) {
				return true
			}
			seen[key] = true

			name := fmt.Sprintf("_cuegraphProbe%d", len(p.probes))
			p.probes = append(p.probes, probe{within: scope.path, label: cue.Hid(name, pkgID).Optional(), selected: last.Name})
			field := &ast.Field{Label: ast.NewIdent(name), Constraint: token.OPTION, Value: operandOf(node)}
			additions = append(additions, func() { *scope.decls = append(*scope.decls, field) })
			return true
		}, nil)
		for _, add := range additions {
			add()
		}
	}
}

// operandOf returns what a selector or an index expression selects from.
func operandOf(node ast.Node) ast.Expr {
	switch x := node.(type) {
	case *ast.ParenExpr:
		return operandOf(x.X)
	case *ast.IndexExpr:
		return x.X
	default:
		return x.(*ast.SelectorExpr).X
	}
}

// findScopes collects the file and the struct literals on the way to the nodes.
func findScopes(scopes map[ast.Node]probeScope, node ast.Node, scope probeScope) {
	scopes[node] = scope
	for _, decl := range *scope.decls {
		field, ok := decl.(*ast.Field)
		if !ok {
			continue
		}
		name, _, _ := ast.LabelName(field.Label)
		if !slices.Contains([]string{"#Render", "output", "graph", "nodes"}, name) {
			continue
		}
		for _, expr := range Conjuncts(field.Value) {
			if s, ok := expr.(*ast.StructLit); ok {
				findScopes(scopes, s, probeScope{&s.Elts, append(slices.Clip(scope.path), name)})
			}
		}
	}
}

// conditionalLabels returns the names of the fields that stand directly in a comprehension of a struct.
func conditionalLabels(files []*ast.File) map[string]bool {
	labels := map[string]bool{}
	var add func(decls []ast.Decl, conditional bool)
	add = func(decls []ast.Decl, conditional bool) {
		for _, decl := range decls {
			switch d := decl.(type) {
			case *ast.Field:
				if name, _, err := ast.LabelName(d.Label); err == nil && conditional {
					labels[name] = true
				}
			case *ast.Comprehension:
				if body, ok := d.Value.(*ast.StructLit); ok {
					add(body.Elts, true)
				}
			}
		}
	}
	for _, file := range files {
		ast.Walk(file, func(node ast.Node) bool {
			if s, ok := node.(*ast.StructLit); ok {
				add(s.Elts, false)
			}
			return true
		}, nil)
	}
	return labels
}

// checkProbes makes the graph undecided if the module has taken a field from an undecided struct.
func (e *evaluation) checkProbes(around []cue.Value) {
	for _, p := range e.probes {
		v, within := around[0], p.within
		if e.hasRender && len(within) > 0 && within[0] == "#Render" {
			v, within = around[1], within[1:]
		}
		for _, name := range within {
			v = v.LookupPath(cue.MakePath(cue.Str(name)))
		}
		// Without that field the selection is incomplete by itself, and only what uses it waits.
		if v, kind := settle(v.LookupPath(cue.MakePath(p.label))); kind == cue.BottomKind && v.Exists() && fieldsOf(v).has(p.selected) {
			e.undecided(v)
		}
	}
}
