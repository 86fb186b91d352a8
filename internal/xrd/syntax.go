package xrd

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/token"

	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// An index tells from a module's syntax what depends on the XR. Values cannot tell: where other fields
// have defaults, a bound, a default or a whole field that follows from them looks like a constant.
type index struct {
	parents map[ast.Node]ast.Node
	// packages has, for each file, the top-level declarations of its package by name.
	packages map[*ast.File]map[string][]*ast.Field
	main     map[*ast.File]bool
	varies   map[ast.Node]bool
}

var filledIn = []string{render.Input, render.Composite, render.Observed, render.Connections, render.Required, render.Context}

func newIndex(main *build.Instance) *index {
	x := &index{parents: map[ast.Node]ast.Node{}, packages: map[*ast.File]map[string][]*ast.Field{}, main: map[*ast.File]bool{}, varies: map[ast.Node]bool{}}
	for _, file := range main.Files {
		x.main[file] = true
	}
	for _, instance := range append(main.Dependencies(), main) {
		declared := map[string][]*ast.Field{}
		for _, file := range instance.Files {
			x.packages[file] = declared
			declare(declared, file.Decls)
			var stack []ast.Node
			ast.Walk(file, func(n ast.Node) bool {
				if len(stack) > 0 {
					x.parents[n] = stack[len(stack)-1]
				}
				stack = append(stack, n)
				return true
			}, func(ast.Node) { stack = stack[:len(stack)-1] })
		}
	}
	return x
}

func declare(declared map[string][]*ast.Field, decls []ast.Decl) {
	for _, decl := range decls {
		switch d := decl.(type) {
		case *ast.Field:
			if name, _, err := ast.LabelName(d.Label); err == nil {
				declared[name] = append(declared[name], d)
			}
		case *ast.Comprehension:
			declare(declared, declarations(d.Value))
		case *ast.EmbedDecl:
			declare(declared, declarations(d.Expr))
		}
	}
}

func declarations(n ast.Node) []ast.Decl {
	switch n := n.(type) {
	case *ast.StructLit:
		return n.Elts
	case *ast.File:
		return n.Decls
	}
	return nil
}

func (x *index) within(n, outer ast.Node) bool {
	for ; n != nil; n = x.parents[n] {
		if n == outer {
			return true
		}
	}
	return false
}

// topLevel returns the declarations that id refers to, and whether it is a top-level name at all.
func (x *index) topLevel(id *ast.Ident) (fields []*ast.Field, file *ast.File, ok bool) {
	for n := ast.Node(id); n != nil && file == nil; n = x.parents[n] {
		file, _ = n.(*ast.File)
	}
	_, inFile := id.Scope.(*ast.File)
	fields = x.packages[file][id.Name]
	return fields, file, id.Scope == nil || (inFile && len(fields) > 0)
}

// variable reports whether the value of expr can differ from one XR to the next.
func (x *index) variable(expr ast.Node) bool {
	if expr == nil {
		return false
	}
	if known, ok := x.varies[expr]; ok {
		return known
	}
	x.varies[expr] = false // A cycle adds nothing.
	found := false
	ast.Walk(expr, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && !found && x.isReference(id) && !x.within(id.Scope, expr) {
			found = x.variableName(id)
		}
		return !found
	}, nil)
	x.varies[expr] = found
	return found
}

func (x *index) isReference(id *ast.Ident) bool {
	switch parent := x.parents[id].(type) {
	case *ast.Field:
		return parent.Value == ast.Expr(id)
	case *ast.SelectorExpr:
		return parent.X == ast.Expr(id)
	case *ast.Alias:
		return parent.Ident != id
	case *ast.LetClause:
		return parent.Ident != id
	case *ast.ForClause:
		return parent.Source == ast.Expr(id)
	}
	return true
}

func (x *index) variableName(id *ast.Ident) bool {
	switch target := id.Node.(type) {
	case *ast.ImportSpec:
		return false
	case *ast.LetClause:
		return x.variable(target.Expr)
	}
	if loop, ok := id.Scope.(*ast.ForClause); ok {
		return x.variable(loop.Source)
	}
	fields, file, ok := x.topLevel(id)
	if !ok || id.Name == "self" || id.Name == "__self" || (x.main[file] && slices.Contains(filledIn, id.Name)) {
		return true
	}
	return slices.ContainsFunc(fields, func(f *ast.Field) bool { return x.variable(f.Value) || x.conditional(f) })
}

// conditional reports whether n applies to some XRs only.
func (x *index) conditional(n ast.Node) bool {
	for ; n != nil; n = x.parents[n] {
		if x.guards(n) {
			return true
		}
	}
	return false
}

// guards reports whether n is a comprehension, or a field with a computed name, that the XR decides.
func (x *index) guards(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.Comprehension:
		return slices.ContainsFunc(n.Clauses, func(c ast.Clause) bool {
			_, isTry := c.(*ast.TryClause)
			return isTry || x.variable(c)
		})
	case *ast.Field:
		_, _, err := ast.LabelName(n.Label)
		return err != nil && x.variable(n.Label)
	}
	return false
}

// written returns the expression that v was written as, or nil if it has none or several.
func written(v cue.Value) ast.Node {
	n := v.Source()
	for {
		switch outer := n.(type) {
		case *ast.Field:
			n = outer.Value
		case *ast.Ellipsis:
			n = outer.Type
		case *ast.ParenExpr:
			n = outer.X
		case *ast.Alias:
			n = outer.Expr
		case *ast.EmbedDecl:
			n = outer.Expr
		case *ast.StructLit:
			if len(outer.Elts) != 1 {
				return n
			}
			embedded, ok := outer.Elts[0].(*ast.EmbedDecl)
			if !ok {
				return n
			}
			n = embedded.Expr
		default:
			return n
		}
	}
}

// disjuncts returns the operands of a | b | c, or else expr alone.
func disjuncts(expr ast.Node) []ast.Node {
	if b, ok := expr.(*ast.BinaryExpr); ok && b.Op == token.OR {
		return append(disjuncts(b.X), disjuncts(b.Y)...)
	}
	return []ast.Node{expr}
}

func isDefault(n ast.Node) bool {
	u, ok := n.(*ast.UnaryExpr)
	return ok && u.Op == token.MUL
}

// namesDefinition reports whether expr is a reference that closes what it refers to.
func namesDefinition(expr ast.Node) bool {
	switch x := expr.(type) {
	case *ast.Ident:
		return strings.HasPrefix(strings.TrimPrefix(x.Name, "_"), "#")
	case *ast.SelectorExpr:
		return namesDefinition(x.X) || namesDefinition(x.Sel)
	}
	return false
}

func describe(comments []*ast.CommentGroup) string {
	var texts []string
	for _, c := range comments {
		if text := strings.TrimSpace(c.Text()); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}
