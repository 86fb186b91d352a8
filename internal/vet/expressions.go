package vet

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// eagerGuards finds x != _|_ && x.ok, which other languages would stop evaluating halfway.
func (x *syntax) eagerGuards() []Hint {
	var hints []Hint
	x.walk(func(n ast.Node, _ trail) {
		both, ok := n.(*ast.BinaryExpr)
		if !ok || (both.Op != token.LAND && both.Op != token.LOR) {
			return
		}
		for _, guarded := range x.guardedBy(both.X, both.Op) {
			// For a live value, the wait that comes of it is the safe outcome.
			if x.Trace(guarded).Root == render.Input && x.readsPlainly(both.Y, guarded.String()) {
				hints = append(hints, Hint{"eager-operator", render.Place(n.Pos()),
					fmt.Sprintf("%s evaluates both sides, so this still fails for an XR that does not set %s", both.Op, guarded),
					"Give the field a default in the input's schema, and read it directly."})
			}
		}
	})
	return hints
}

// guardedBy returns the references that the operands of a chain of op test for being there.
func (x *syntax) guardedBy(expr ast.Expr, op token.Token) []render.Reference {
	switch e := expr.(type) {
	case *ast.ParenExpr:
		return x.guardedBy(e.X, op)
	case *ast.BinaryExpr:
		if e.Op == op {
			return append(x.guardedBy(e.X, op), x.guardedBy(e.Y, op)...)
		}
		if operand, ok := tested(e); ok {
			if r, ok := x.ReferenceOf(operand); ok {
				return []render.Reference{r}
			}
		}
	}
	return nil
}

// readsPlainly reports whether expr reads a reference, or beneath it, outside any guard or default.
func (x *syntax) readsPlainly(expr ast.Expr, reference string) (found bool) {
	ast.Walk(expr, func(n ast.Node) bool {
		if r, ok := x.ReferenceOf(n); ok {
			rest, has := strings.CutPrefix(r.String(), reference)
			found = found || (has && (rest == "" || rest[0] == '.' || rest[0] == '['))
			return false
		}
		_, soft := tested(n)
		return !soft
	}, nil)
	return found
}

// firstMatches finds [for c in LIVE if ... {c}][0], which is a conflict, and no wait, until one matches.
func (x *syntax) firstMatches() []Hint {
	var hints []Hint
	x.walk(func(n ast.Node, around trail) {
		index, ok := n.(*ast.IndexExpr)
		if !ok || slices.ContainsFunc(around, func(outer ast.Node) bool { _, soft := tested(outer); return soft }) {
			return
		}
		list, ok := index.X.(*ast.ListLit)
		if !ok || len(list.Elts) != 1 {
			return
		}
		loop, ok := list.Elts[0].(*ast.Comprehension)
		if !ok {
			return
		}
		if first, ok := loop.Clauses[0].(*ast.ForClause); ok {
			if source, live := x.liveSource(first.Source); live {
				hints = append(hints, Hint{"first-match", render.Place(n.Pos()),
					fmt.Sprintf("while nothing in %s matches, this index is an error that stops the whole XR, and not a wait", source),
					"Select from a struct instead, which waits: {for c in LIST {(c.type): c}}.Ready. For readiness, use conditionMatch."})
			}
		}
	})
	return hints
}
