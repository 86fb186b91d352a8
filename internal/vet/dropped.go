package vet

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue/ast"

	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

const droppedNode = "dropped-node"

// droppedNodes finds nodes that leave the graph, with no error and no wait, when a live value does.
func (x *syntax) droppedNodes() []Hint {
	var hints []Hint
	var last ast.Node
	x.walk(func(n ast.Node, around trail) {
		if slices.Contains(around, last) {
			return // One hint serves for all that is inside.
		}
		for _, decider := range x.deciders(n, around) {
			if how, source, ok := x.softened(decider); ok {
				hints = append(hints, Hint{droppedNode, render.Place(n.Pos()),
					fmt.Sprintf("whether a node is in the graph depends on %s %s; if that value goes missing, the node can be dropped and its resource deleted", how, source),
					"Read the value directly, so that the node waits for it and is held meanwhile, and order nodes with dependsOn."})
				last = n
				return
			}
		}
	})
	return hints
}

// deciders returns the expressions in n that decide which nodes there are.
func (x *syntax) deciders(n ast.Node, around trail) (deciders []ast.Node) {
	switch n := n.(type) {
	case *ast.Comprehension:
		if !x.makesNodes(n, around) {
			return nil
		}
		for _, clause := range n.Clauses {
			switch c := clause.(type) {
			case *ast.IfClause:
				deciders = append(deciders, c.Condition)
			case *ast.ForClause:
				deciders = append(deciders, c.Source)
			}
		}
	case *ast.Field:
		switch label, path := labelOf(n), around.path(); {
		case slices.Contains(path, "object"):
		case label == "id" && len(fieldValues(around[len(around)-1], "object")) > 0:
			return []ast.Node{n.Value}
		case label == computed && isNodes(path):
			return []ast.Node{n.Label}
		}
	case *ast.UnaryExpr:
		if _, isDefault := tested(n); isDefault && isNodes(around.path()) {
			return []ast.Node{n}
		}
	}
	return deciders
}

// isNodes reports whether a path is that of a graph's nodes.
func isNodes(path []string) bool {
	return slices.Equal(path, []string{"graph", "nodes"}) || slices.Equal(path, []string{"#Render", "output", "nodes"})
}

// makesNodes reports whether a comprehension gives whole nodes, and not just fields of one.
func (x *syntax) makesNodes(c *ast.Comprehension, around trail) bool {
	path := around.path()
	if slices.Contains(path, "object") {
		return false
	}
	_, inList := around[len(around)-1].(*ast.ListLit)
	belowList := slices.ContainsFunc(around, func(n ast.Node) bool { _, ok := n.(*ast.ListLit); return ok })
	if (inList && isNodes(path)) || (!belowList && unseenNodes(c.Value, path)) {
		return true
	}
	// Outside a list, a field object right in the braces belongs to the node around them.
	var own []ast.Node
	if !inList {
		own = fieldValues(c.Value, "object")
	}
	found := false
	x.reach(c.Value, func(n ast.Node) bool {
		if field, ok := n.(*ast.Field); ok && labelOf(field) == "object" {
			found = found || !slices.Contains(own, ast.Node(field.Value))
			return false
		}
		// A part of a node, as in graph.nodes.db.object.metadata.name, is no node.
		r, isReference := x.ReferenceOf(n)
		return !found && (!isReference || !slices.ContainsFunc(r.Steps, func(s render.Step) bool { return s.Name == "object" || s.Name == "id" }))
	})
	return found
}

// unseenNodes reports whether a value at path gives nodes by an expression, such as an imported
// definition, in which no field object need be in sight.
func unseenNodes(value ast.Expr, path []string) bool {
	s, isLiteral := value.(*ast.StructLit)
	if !isLiteral {
		return isNodes(path) || (len(path) > 0 && isNodes(path[:len(path)-1]))
	}
	return slices.ContainsFunc(s.Elts, func(decl ast.Decl) bool {
		switch d := decl.(type) {
		case *ast.Field:
			return unseenNodes(d.Value, append(slices.Clip(path), labelOf(d)))
		case *ast.EmbedDecl:
			return isNodes(path)
		}
		return false
	})
}

// softened returns the live value that expr depends on through a guard, a default or list.Contains,
// each of which answers where a plain reference would wait.
func (x *syntax) softened(expr ast.Node) (how string, source render.Reference, found bool) {
	x.reach(expr, func(n ast.Node) bool {
		if found {
			return false
		}
		operand, ok := tested(n)
		how = "a guard on"
		switch e := n.(type) {
		case *ast.UnaryExpr:
			how = "a default for"
		case *ast.CallExpr:
			if ok = render.Source(e.Fun) == "list.Contains" && len(e.Args) > 0; ok {
				// It answers false for an element that is incomplete. A live list has none, and waits as a whole.
				r, isReference := x.ReferenceOf(e.Args[0])
				how, operand, ok = "list.Contains over", e.Args[0], !isReference || x.Trace(r).Root == ""
			}
		case *ast.Field:
			return labelOf(e) != "object" && labelOf(e) != "readyWhen" // Those cannot change which nodes there are.
		}
		if ok {
			source, found = x.liveSource(operand)
		}
		return !found
	})
	return how, source, found
}
