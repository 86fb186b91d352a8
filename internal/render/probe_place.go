package render

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// pathToNodes are the labels on the way from the top of a package to its nodes.
var pathToNodes = []string{"#Render", "output", "graph", "nodes"}

// A probeScope is a struct whose value can be found after an evaluation, as written in one file.
type probeScope struct {
	decls *[]ast.Decl
	path  []cue.Selector
	// helper says that it is not on the way to the nodes.
	helper bool
}

// A prober places the probes of one file.
type prober struct {
	*Program
	pkgID  string
	file   *ast.File
	scopes map[ast.Node]probeScope
	// readsLive says that the package uses one of the reserved names.
	readsLive bool
	// placed gives a probe's index by its place and its operand.
	placed map[string]int
	fields map[*[]ast.Decl][]ast.Decl
}

// addProbes adds the probes' fields to the package's syntax. Once that is compiled, remove takes them out.
func (p *Program) addProbes(pkgID string) (remove func()) {
	p.conditional = conditionalLabels(p.files)
	readsLive := slices.ContainsFunc(reservedNames, func(name string) bool { return p.names.used[name] })
	fields := map[*[]ast.Decl][]ast.Decl{}
	for _, file := range p.files {
		b := prober{Program: p, pkgID: pkgID, file: file, scopes: map[ast.Node]probeScope{}, readsLive: readsLive, placed: map[string]int{}, fields: fields}
		b.findScopes(file, probeScope{decls: &file.Decls})
		b.walk(file, nil)
	}
	for decls, added := range fields {
		*decls = append(*decls, added...)
	}
	return func() {
		for decls, added := range fields {
			*decls = (*decls)[:len(*decls)-len(added)]
		}
	}
}

// walk visits each selection, with the clauses of the comprehensions around it.
func (b *prober) walk(root ast.Node, clauses []ast.Clause) {
	ast.Walk(root, func(node ast.Node) bool {
		switch x := node.(type) {
		case *ast.Comprehension:
			for i, clause := range x.Clauses {
				b.walk(clause, slices.Concat(clauses, x.Clauses[:i]))
			}
			b.walk(x.Value, slices.Concat(clauses, x.Clauses))
			return false
		case *ast.SelectorExpr:
			name, _, _ := ast.LabelName(x.Sel)
			b.place(x.X, name, clauses)
		case *ast.IndexExpr:
			name := anyField
			if lit, ok := x.Index.(*ast.BasicLit); ok {
				name, _, _ = ast.LabelName(lit)
			}
			b.place(x.X, name, clauses)
		}
		return true
	}, nil)
}

func (b *prober) place(operand ast.Expr, selected string, clauses []ast.Clause) {
	// A let that stands too deep for a probe to see is as good as its value.
	if ident, ok := operand.(*ast.Ident); ok {
		if let, ok := ident.Node.(*ast.LetClause); ok && b.scopes[ident.Scope].decls == nil {
			operand = let.Expr
		}
	}
	if !b.worthProbing(operand, selected) {
		return
	}
	scope, carried, certain := b.carry(operand, clauses)
	if !certain {
		var ok bool
		if scope, carried, ok = b.carry(operand, nil); !ok {
			return
		}
	}

	key := fmt.Sprintf("%p %t %s", scope.decls, certain, Source(operand))
	for _, clause := range carried {
		key += fmt.Sprintf(" %p", clause)
	}
	i, ok := b.placed[key]
	if !ok {
		i = len(b.probes)
		b.placed[key] = i
		name := fmt.Sprint("_cuegraphProbe", i)
		b.probes = append(b.probes, probe{within: scope.path, label: cue.Hid(name, b.pkgID).Optional(), certain: certain && !scope.helper})
		if len(carried) > 0 {
			operand = &ast.Comprehension{Clauses: carried, Value: &ast.StructLit{Elts: []ast.Decl{&ast.EmbedDecl{Expr: operand}}}}
		}
		b.fields[scope.decls] = append(b.fields[scope.decls], &ast.Field{Label: ast.NewIdent(name), Constraint: token.OPTION, Value: ast.NewList(operand)})
	}
	b.probes[i].selected = append(b.probes[i].selected, selected)
}

// worthProbing leaves out what cannot be undecided, since each probe adds to every evaluation.
func (b *prober) worthProbing(operand ast.Expr, selected string) bool {
	r, isReference := b.ReferenceOf(operand)
	if !isReference {
		// A probe evaluates such an operand a second time. In #Def & {...}, only a comprehension is likely to wait.
		return b.conditional[selected] || (b.readsLive && slices.ContainsFunc(Conjuncts(operand), func(x ast.Expr) bool {
			r, ok := b.ReferenceOf(x)
			return ok && b.Trace(r).Root != ""
		}))
	}
	if _, isImport := r.Ident.Node.(*ast.ImportSpec); isImport || b.Trace(r).Root != "" {
		return false
	}
	// An undecided part of the graph shows by itself, and holds no more than its own node.
	inGraph := slices.Contains(pathToNodes, r.Ident.Name)
	return b.conditional[selected] || (b.readsLive && !inGraph)
}

// carry returns where a probe of operand goes, and the clauses that it repeats. It reports false if they
// use a name that is declared in no scope.
func (b *prober) carry(operand ast.Expr, clauses []ast.Clause) (scope probeScope, carried []ast.Clause, ok bool) {
	inside, needed := map[ast.Node]bool{}, map[ast.Node]bool{}
	add := func(root ast.Node) {
		ast.Walk(root, func(node ast.Node) bool {
			inside[node] = true
			if ident, ok := node.(*ast.Ident); ok && ident.Scope != nil {
				needed[ident.Scope] = true
			}
			return true
		}, nil)
	}
	add(operand)
	for _, clause := range slices.Backward(clauses) {
		// CUE refuses a let that nothing uses.
		if _, isLet := clause.(*ast.LetClause); !isLet || needed[clause] {
			add(clause)
			carried = append(carried, clause)
		}
	}
	slices.Reverse(carried)

	scope = b.scopes[b.file]
	for node := range needed {
		switch s, isScope := b.scopes[node]; {
		case inside[node]:
		case !isScope:
			return scope, nil, false
		case len(s.path) > len(scope.path):
			scope = s
		}
	}
	return scope, carried, true
}

// findScopes collects a struct literal, and those in it that fixed labels lead to.
func (b *prober) findScopes(node ast.Node, scope probeScope) {
	b.scopes[node] = scope
	for _, decl := range *scope.decls {
		field, ok := decl.(*ast.Field)
		if !ok || field.Constraint != token.ILLEGAL {
			continue
		}
		name, isIdent, err := ast.LabelName(field.Label)
		label := cue.Str(name)
		switch {
		case err != nil:
			continue
		case isIdent && strings.HasPrefix(name, "_"):
			label = cue.Hid(name, b.pkgID)
		case isIdent && strings.HasPrefix(name, "#"):
			label = cue.Def(name)
		}
		for _, expr := range Conjuncts(field.Value) {
			if s, ok := expr.(*ast.StructLit); ok {
				b.findScopes(s, probeScope{&s.Elts, append(slices.Clip(scope.path), label), scope.helper || !slices.Contains(pathToNodes, name)})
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
