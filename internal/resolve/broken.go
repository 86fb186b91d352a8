package resolve

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/literal"
)

// A Broken reference selects a field that nothing declares, for any XR.
type Broken struct {
	Reference ast.Node
	// From is what it selects from, and Name the field that this lacks.
	From ast.Expr
	Name string
}

// BrokenIn returns the broken references in schemas: in optional fields, patterns, lists and
// alternatives too, which CUE does not look into until a value needs them. closed names the filled-in
// value, if any, that can have only the fields that the schema declares.
func (s *Sketch) BrokenIn(closed string, schemas ...*Value) []Broken {
	c := &schemaCheck{Sketch: s, closed: closed, seen: map[*Value]bool{}, builtins: map[string]bool{}}
	for _, schema := range schemas {
		c.check(schema)
	}
	return slices.DeleteFunc(c.broken, func(b Broken) bool {
		return slices.ContainsFunc(c.tested, func(tested string) bool { return strings.HasPrefix(tested+".", source(b.Reference)+".") })
	})
}

type schemaCheck struct {
	*Sketch
	closed string
	seen   map[*Value]bool
	// builtins remembers which names the standard library has.
	builtins map[string]bool
	// tested are the references that the schema asks about before it relies on them.
	tested []string
	broken []Broken
}

func (c *schemaCheck) check(v *Value) {
	if c.seen[v] {
		return
	}
	c.seen[v] = true
	for _, t := range v.Terms() {
		c.checkTerm(t)
	}
	for _, d := range v.declared {
		if d.name != "" && !isHidden(d.name) {
			c.check(v.Field(d.name))
		}
	}
	for _, m := range v.Members() {
		if !m.Unlisted {
			c.check(m.Value)
		}
	}
	if len(v.named[""]) > 0 {
		other := v.member(nil, &Value{sketch: c.Sketch}, true)
		other.parts = append(other.parts, v.unlisted(AnyMember)...)
		c.check(other)
	}
}

func (c *schemaCheck) checkTerm(t Term) {
	for _, condition := range t.When {
		switch condition.At.(type) {
		case *ast.TryClause:
			c.tested = append(c.tested, source(condition.On.parts[0].Syntax))
		case *ast.IfClause, *ast.IndexExpr, *ast.Field:
			c.check(condition.On)
		}
	}
	if guarded := Guarded(t.Syntax); guarded != nil {
		c.tested = append(c.tested, source(guarded))
		return
	}
	for _, operand := range c.Operands(t) {
		if !t.Default && len(t.When) == 0 {
			c.check(operand)
			continue
		}
		// The operand is as uncertain as the term.
		part := operand.parts[0]
		part.When, part.Default = t.When, t.Default
		if !c.seen[operand] {
			c.seen[operand] = true
			c.check(&Value{sketch: c.Sketch, parent: operand.parent, parts: []Term{part}})
		}
	}

	reference := t.Syntax
	if call, ok := reference.(*ast.CallExpr); ok {
		reference = call.Fun
	}
	b := Broken{Reference: reference}
	switch x := reference.(type) {
	case *ast.SelectorExpr:
		b.From = x.X
		b.Name, _, _ = ast.LabelName(x.Sel)
	case *ast.IndexExpr:
		b.From = x.X
		b.Name, _ = StringOf(x.Index)
	}
	// Past the limit on its size, the sketch lacks fields that the module has.
	if b.Name == "" || c.Partial() || slices.Contains(c.broken, b) {
		return
	}
	if builtin := c.Builtin(reference); (builtin != "" && !c.hasBuiltin(builtin)) || (t.from != nil && c.lacks(t.from, b.Name) && c.isMeant(t, b.From)) {
		c.broken = append(c.broken, b)
	}
}

// lacks reports whether nothing can give a struct the named field.
func (c *schemaCheck) lacks(v *Value, name string) bool {
	if len(v.named[name]) > 0 {
		return false
	}
	open := len(v.named[""]) > 0
	for _, t := range v.terms {
		switch x := t.Syntax.(type) {
		case *ast.CallExpr, *ast.BadExpr:
			return false
		case *ast.Ident:
			if name := c.Builtin(x); name == "" || strings.HasSuffix(name, "self") {
				return false
			}
			open = open || x.Name == "_"
		}
	}
	computed := slices.ContainsFunc(v.declared, func(d declaration) bool { return d.key != nil })
	filled := slices.ContainsFunc(v.terms, func(t Term) bool { return t.Filled != nil && (open || t.Filled[0] != c.closed) })
	return isHidden(name) || (!computed && !filled)
}

// isMeant reports whether the module counts on a reference to be there. A template may well read, in a
// default or in a branch, a parameter that this use of it does not give.
func (c *schemaCheck) isMeant(t Term, from ast.Expr) bool {
	if len(t.When) == 0 && !t.Default {
		return true
	}
	for {
		selector, ok := from.(*ast.SelectorExpr)
		if !ok {
			break
		}
		from = selector.X
	}
	id, ok := from.(*ast.Ident)
	if !ok {
		return false
	}
	kind := c.names.Lookup(id).Kind
	return kind == Import || (kind == TopLevel && (!t.Default || strings.Contains(id.Name, "#")))
}

// hasBuiltin asks CUE for a name such as strings.MinRunes, since the standard library has no syntax.
func (c *schemaCheck) hasBuiltin(name string) bool {
	if _, ok := c.builtins[name]; !ok {
		dot := strings.LastIndexByte(name, '.')
		v := cuecontext.New().CompileString("import p " + literal.String.Quote(name[:dot]) + "\nx: p" + name[dot:])
		c.builtins[name] = v.LookupPath(cue.MakePath(cue.Str("x"))).Err() == nil
	}
	return c.builtins[name]
}

func source(n ast.Node) string {
	text, _ := format.Node(n) // It only fails for syntax that no parser gives.
	return strings.ReplaceAll(string(text), "?", "")
}
