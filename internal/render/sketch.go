package render

import (
	"fmt"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/resolve"
)

// A Sketch is what the module's syntax says of its graph and its input, for any XR.
type Sketch struct {
	*resolve.Sketch
	Graph, Input *resolve.Value
}

// Sketch returns a new sketch of the module.
func (p *Program) Sketch() Sketch {
	s := resolve.NewSketch(p.Names())
	top, graph := s.Root(), "graph"
	top.Fill(reservedNames...)
	if p.hasRender {
		top, graph = top.Field("#Render"), "output"
	}
	top.Fill(Input)
	return Sketch{Sketch: s, Graph: top.Field(graph), Input: top.Field(Input)}
}

// CheckSchemas reports references in the schemas of the input and the status that lead nowhere. CUE
// passes over one until an XR uses its field.
func (p *Program) CheckSchemas() *reason.Error {
	s, closed := p.Sketch(), ""
	if p.hasRender || p.names.declared["#Input"] {
		closed = Input
	}
	var problems []string
	for _, b := range s.BrokenIn(closed, s.Input, s.Root().Field("#Status")) {
		problems = append(problems, withPlaces(fmt.Sprintf("%s has no field %s", Source(b.From), b.Name), Place(b.Reference.Pos())))
	}
	if len(problems) == 0 {
		return nil
	}
	return reason.Errorf(reason.ModuleInvalid, "the module's schema refers to what does not exist: %s. Correct the reference", reason.List(problems, "; "))
}
