package render

import "github.com/functioncuegraph/function-cuegraph/internal/resolve"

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
