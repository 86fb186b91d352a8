package vet

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/functioncuegraph/function-cuegraph/internal/render"
	"github.com/functioncuegraph/function-cuegraph/internal/resolve"
)

// syntax is a module's files, and ways to find things in them.
type syntax struct {
	*render.Program
	names *resolve.Names
	// earlier has the ids of earlier steps' resources.
	earlier []string
}

func newSyntax(p *render.Program, earlier []string) *syntax {
	return &syntax{Program: p, names: p.Names(), earlier: earlier}
}

// computed stands in a path for a label that is not written out.
const computed = "*"

func labelOf(field *ast.Field) string {
	name, _, err := ast.LabelName(field.Label)
	if err != nil {
		return computed
	}
	return name
}

// A trail is the nodes around one, from the outside in.
type trail []ast.Node

// path returns the labels that lead to the trail's end. A field of a list's element has a computed
// one before its own.
func (t trail) path() []string {
	var path []string
	inList := false
	for _, n := range t {
		switch n := n.(type) {
		case *ast.ListLit:
			inList = true
		case *ast.Field:
			if inList {
				path = append(path, computed)
			}
			path, inList = append(path, labelOf(n)), false
		}
	}
	return path
}

// pathTo returns the path of a field at the trail's end.
func (t trail) pathTo(field *ast.Field) []string { return append(slices.Clip(t), field).path() }

// walk visits every node of the module, with the nodes around it.
func (x *syntax) walk(visit func(ast.Node, trail)) {
	var around trail
	for _, file := range x.Files() {
		ast.Walk(file, func(n ast.Node) bool {
			visit(n, around)
			around = append(around, n)
			return true
		}, func(ast.Node) { around = around[:len(around)-1] })
	}
}

// reach visits node and all that its value comes from, as far as visit returns true.
func (x *syntax) reach(node ast.Node, visit func(ast.Node) bool) {
	seen := map[ast.Node]bool{}
	var enter func(ast.Node) bool
	enter = func(n ast.Node) bool {
		if seen[n] || !visit(n) {
			return false
		}
		seen[n] = true
		if field, ok := n.(*ast.Field); ok {
			ast.Walk(field.Value, enter, nil) // A label refers to nothing.
			return false
		}
		r, ok := x.ReferenceOf(n)
		if _, inParentheses := n.(*ast.ParenExpr); !ok || inParentheses {
			return true
		}
		for _, target := range x.targets(r) {
			ast.Walk(target, enter, nil)
		}
		return false
	}
	ast.Walk(node, enter, nil)
}

// targets returns the expressions that a reference stands for, as narrowly as the syntax tells.
func (x *syntax) targets(r render.Reference) []ast.Node {
	d := x.names.Lookup(r.Ident)
	if r.Root != "" {
		return nil
	}
	var targets []ast.Node
	for _, value := range d.Values {
		targets = append(targets, value)
	}
	if d.Kind == resolve.Key || d.Kind == resolve.Element {
		return targets
	}
	for _, step := range r.Steps {
		var inner []ast.Node
		for _, target := range targets {
			inner = append(inner, fieldValues(target, step.Name)...)
		}
		if !step.Named || len(inner) == 0 {
			break
		}
		targets = inner
	}
	return targets
}

// fieldValues returns the values that a struct literal gives a field directly.
func fieldValues(n ast.Node, name string) []ast.Node {
	expr, ok := n.(ast.Expr)
	if !ok {
		return nil
	}
	var values []ast.Node
	for _, value := range resolve.FieldValues(expr, name) {
		values = append(values, value)
	}
	return values
}

// tested returns the expression whose failure n turns into an answer: x in the guards x != _|_ and
// x == _|_, and in the default *x | y.
func tested(n ast.Node) (ast.Expr, bool) {
	switch e := n.(type) {
	case *ast.UnaryExpr:
		return e.X, e.Op == token.MUL
	case *ast.BinaryExpr:
		if e.Op != token.EQL && e.Op != token.NEQ {
			break
		}
		if _, ok := e.Y.(*ast.BottomLit); ok {
			return e.X, true
		}
		if _, ok := e.X.(*ast.BottomLit); ok {
			return e.Y, true
		}
	}
	return nil, false
}

// liveSource returns a reference to a value that can come and go, if expr depends on one.
func (x *syntax) liveSource(expr ast.Node) (source render.Reference, found bool) {
	x.reach(expr, func(n ast.Node) bool {
		if r, ok := x.ReferenceOf(n); ok && !found {
			source = x.Trace(r)
			found = slices.Contains([]string{render.Observed, render.Connections, render.Required, render.Context}, source.Root) ||
				(source.Root == render.Composite && len(source.Steps) > 0 && source.Steps[0].Name == "status")
		}
		return !found
	})
	return source, found
}
